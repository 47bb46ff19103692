import { Permissions } from "../../engine/access/permissions.ts";
import type { EngineSettings, QueueSettings } from "../../engine/settings.ts";
import type { User } from "../auth/authenticator.ts";
import { absolutePath } from "./absolute-path.ts";
import { ConfigError, describeProblem } from "./config-error.ts";
import type { LogLevel } from "./options.ts";
import { type CheckedQueueOptions, checkOptions } from "./schema.ts";
import { reveal } from "./security-schema.ts";

export interface TlsConfig {
  readonly certFile: string;
  readonly keyFile: string;
  readonly passphrase: string | undefined;
  readonly plainPort: number | undefined;
}

export interface Config {
  readonly host: string;
  readonly port: number;
  readonly httpPort: number;
  /** An absolute path, or undefined to store nothing. */
  readonly dataFolder: string | undefined;
  /** 0 for no limit. */
  readonly idleTimeoutMs: number;
  readonly logLevel: LogLevel | undefined;
  /** Empty when anyone may connect. */
  readonly users: ReadonlyMap<string, User>;
  readonly tls: TlsConfig | undefined;
  readonly allowedHosts: readonly string[];
  readonly allowedOrigins: readonly string[];
  readonly engine: EngineSettings;
}

/** Checks `BrokerOptions` and fills in their defaults. Throws a `ConfigError` that names each key at fault. */
export function resolveConfig(options: unknown): Config {
  const checked = checkOptions(options);
  if ("problems" in checked) throw new ConfigError(checked.problems.map(describeProblem));
  const {
    name = "A",
    host = "127.0.0.1",
    tls,
    port = tls ? 5671 : 5672,
    httpPort = 8161,
    data = "./homeward-data",
    memory = false,
    autoCreate = true,
    replyGrace = 90_000,
    maxMessageSize = 64 * 1024 ** 2,
    idleTimeout = 60_000,
    logLevel,
    maxTransactionSize = 256 * 1024 ** 2,
    maxTemporaryQueueSize = 256 * 1024 ** 2,
    queues = {},
    topics = {},
    users = {},
    allowedHosts = [],
    allowedOrigins = [],
  } = checked.options;
  return {
    host,
    port,
    httpPort,
    dataFolder: memory ? undefined : absolutePath(data, process.cwd()),
    idleTimeoutMs: idleTimeout,
    logLevel,
    users: new Map(
      Object.entries(users).map(([user, { password, ...patterns }]) => [
        user,
        { password: reveal(password), permissions: new Permissions(patterns) },
      ]),
    ),
    tls: tls && {
      certFile: absolutePath(tls.cert, process.cwd()),
      keyFile: absolutePath(tls.key, process.cwd()),
      passphrase: tls.passphrase && reveal(tls.passphrase),
      plainPort: tls.plainPort,
    },
    allowedHosts,
    allowedOrigins,
    engine: {
      name,
      autoCreate,
      replyGraceMs: replyGrace,
      maxMessageBytes: maxMessageSize,
      maxTransactionBytes: maxTransactionSize,
      maxTemporaryBytes: maxTemporaryQueueSize,
      queues: settingsByPattern(queues),
      topics: settingsByPattern(topics),
    },
  };
}

function settingsByPattern(given: Record<string, CheckedQueueOptions>): Map<string, Partial<QueueSettings>> {
  return new Map(Object.entries(given).map(([pattern, options]) => [pattern, queueSettings(options)]));
}

// No defaults here: an option that is left out must leave room for a wider pattern's.
function queueSettings(options: CheckedQueueOptions): Partial<QueueSettings> {
  return {
    expiryMs: noneAsInfinity(options.expiry),
    replyExpiry: options.replyExpiry,
    noResponder: options.noResponder,
    maxMessages: noneAsInfinity(options.maxMessages),
    maxBytes: noneAsInfinity(options.maxBytes),
    overflow: options.overflow,
    maxDeliveries: options.maxDeliveries,
    redeliveryDelayMs: options.redeliveryDelay,
    exclusive: options.exclusive,
  } satisfies Record<keyof QueueSettings, unknown>;
}

function noneAsInfinity(limit: number | "none" | undefined): number | undefined {
  return limit === "none" ? Infinity : limit;
}

import type { EngineSettings, QueueSettings } from "../../engine/settings.ts";
import { ConfigError, describeProblem } from "./config-error.ts";
import { folderPath } from "./folder-path.ts";
import type { LogLevel } from "./options.ts";
import { type CheckedQueueOptions, checkOptions } from "./schema.ts";

export interface Config {
  readonly host: string;
  readonly port: number;
  readonly httpPort: number;
  /** An absolute path, or undefined to store nothing. */
  readonly dataFolder: string | undefined;
  /** 0 for no limit. */
  readonly idleTimeoutMs: number;
  readonly logLevel: LogLevel | undefined;
  readonly engine: EngineSettings;
}

/** Checks `BrokerOptions` and fills in their defaults. Throws a `ConfigError` that names each key at fault. */
export function resolveConfig(options: unknown): Config {
  const checked = checkOptions(options);
  if ("problems" in checked) throw new ConfigError(checked.problems.map(describeProblem));
  const {
    name = "A",
    host = "127.0.0.1",
    port = 5672,
    httpPort = 8161,
    data = "./homeward-data",
    memory = false,
    autoCreate = true,
    replyGrace = 90_000,
    maxMessageSize = 64 * 1024 ** 2,
    idleTimeout = 60_000,
    logLevel,
    queues = {},
  } = checked.options;
  return {
    host,
    port,
    httpPort,
    dataFolder: memory ? undefined : folderPath(data, process.cwd()),
    idleTimeoutMs: idleTimeout,
    logLevel,
    engine: {
      name,
      autoCreate,
      replyGraceMs: replyGrace,
      maxMessageBytes: maxMessageSize,
      queues: new Map(Object.entries(queues).map(([pattern, queue]) => [pattern, queueSettings(queue)])),
    },
  };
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
  } satisfies Record<keyof QueueSettings, unknown>;
}

function noneAsInfinity(limit: number | "none" | undefined): number | undefined {
  return limit === "none" ? Infinity : limit;
}

import { Permissions } from "../../engine/access/permissions.ts";
import { bareName } from "../../engine/addresses.ts";
import type { EngineSettings, QueueSettings } from "../../engine/settings.ts";
import { type Endpoint, parseEndpoint } from "../../io/endpoints.ts";
import type { PeerSettings } from "../../peers/settings.ts";
import { parseSelector, type Selector } from "../../selector/index.ts";
import type { User } from "../auth/authenticator.ts";
import { absolutePath } from "./absolute-path.ts";
import { ConfigError, describeProblem } from "./config-error.ts";
import type { LogLevel, RouteOptions } from "./options.ts";
import { type CheckedQueueOptions, checkOptions } from "./schema.ts";
import { reveal } from "./security-schema.ts";

export interface TlsConfig {
  readonly certFile: string;
  readonly keyFile: string;
  readonly passphrase: string | undefined;
  readonly plainPort: number | undefined;
}

export interface RouteConfig {
  /** Undefined where the other engine dials. */
  readonly endpoint: Endpoint | undefined;
  readonly caFile: string | undefined;
  readonly selectors: ReadonlyMap<string, Selector>;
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
  readonly routes: ReadonlyMap<string, RouteConfig>;
  readonly maxHops: number;
  readonly outbox: PeerSettings["outbox"];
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
    routes = {},
    maxHops = 16,
    outbox = {},
    users = {},
    allowedHosts = [],
    allowedOrigins = [],
  } = checked.options;
  if (Object.hasOwn(routes, name)) {
    throw new ConfigError([
      `routes.${name}: this engine is called ${name} itself; a route has the other engine's name`,
    ]);
  }
  return {
    host,
    port,
    httpPort,
    dataFolder: memory ? undefined : absolutePath(data, process.cwd()),
    idleTimeoutMs: idleTimeout,
    logLevel,
    users: new Map(
      Object.entries(users).map(([user, { password, engine = user, ...patterns }]) => [
        user,
        { password: reveal(password), engine, permissions: new Permissions(patterns) },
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
    routes: new Map(Object.entries(routes).map(([engine, route]) => [engine, routeConfig(route, name)])),
    maxHops,
    outbox: {
      maxMessages: noneAsInfinity(outbox.maxMessages) ?? Infinity,
      maxBytes: noneAsInfinity(outbox.maxBytes) ?? 256 * 1024 ** 2,
      overflow: outbox.overflow ?? "reject",
    },
    engine: {
      name,
      autoCreate,
      replyGraceMs: replyGrace,
      maxMessageBytes: maxMessageSize,
      maxTransactionBytes: maxTransactionSize,
      maxTemporaryBytes: maxTemporaryQueueSize,
      queues: settingsByPattern(queues),
      homes: homesOf(Object.keys(queues), name),
      topics: settingsByPattern(topics),
    },
  };
}

function routeConfig({ url, user, password, ca, selectors = {} }: RouteOptions, ownName: string): RouteConfig {
  const inUrl = url === undefined ? undefined : parseEndpoint(url.trim(), {}).credentials;
  const login = {
    user: user ?? inUrl?.user ?? (password ? ownName : undefined),
    password: password && reveal(password),
  };
  const parsed = Object.entries(selectors).map(([topic, text]) => [topic, parseSelector(text)] as const);
  return {
    endpoint: url === undefined ? undefined : parseEndpoint(url.trim(), login),
    caFile: ca && absolutePath(ca, process.cwd()),
    selectors: new Map(parsed.flatMap(([topic, selector]) => (selector ? [[topic, selector]] : []))),
  };
}

/** An engine may be named as its own queues' home, so that several can share their declarations. */
function homesOf(declared: readonly string[], ownName: string): Map<string, string> {
  const split = declared.map((key) => key.split("@"));
  return new Map(split.flatMap(([pattern = "", home = ownName]) => (home === ownName ? [] : [[pattern, home]])));
}

function settingsByPattern(given: Record<string, CheckedQueueOptions>): Map<string, Partial<QueueSettings>> {
  return new Map(Object.entries(given).map(([pattern, options]) => [bareName(pattern), queueSettings(options)]));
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
    global: options.global,
  } satisfies Record<keyof QueueSettings, unknown>;
}

function noneAsInfinity(limit: number | "none" | undefined): number | undefined {
  return limit === "none" ? Infinity : limit;
}

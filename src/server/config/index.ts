export { ConfigError } from "./config-error.ts";
export { readConfigFile } from "./config-file.ts";
export type {
  BrokerOptions,
  Duration,
  LogLevel,
  OutboxOptions,
  QueueOptions,
  RouteOptions,
  Size,
  TlsOptions,
  UserOptions,
} from "./options.ts";
export { type Config, resolveConfig } from "./resolve.ts";

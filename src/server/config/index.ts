export { ConfigError } from "./config-error.ts";
export { readConfigFile } from "./config-file.ts";
export type { BrokerOptions, Duration, LogLevel, QueueOptions, Size } from "./options.ts";
export { type Config, resolveConfig } from "./resolve.ts";

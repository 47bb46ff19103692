export { type Broker, startBroker } from "./broker.ts";
export type { BrokerOptions, QueueOptions, TlsOptions, UserOptions } from "./config/index.ts";

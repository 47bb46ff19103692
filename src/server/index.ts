export { type Broker, startBroker } from "./broker.ts";
export type { BrokerOptions, QueueOptions } from "./config/index.ts";

export { type Broker, startBroker } from "./broker.ts";
export type {
  BrokerOptions,
  OutboxOptions,
  QueueOptions,
  RouteOptions,
  TlsOptions,
  UserOptions,
} from "./config/index.ts";

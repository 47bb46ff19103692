export { type Broker, startBroker } from "./broker.ts";
export type {
  AliasOptions,
  BrokerOptions,
  ClusterOptions,
  OutboxOptions,
  QueueOptions,
  RouteOptions,
  TlsOptions,
  TopicOptions,
  UserOptions,
} from "./config/index.ts";

import { count, flag, listOf, nothing, oneOf, optional, record, type SchemaOf, text } from "../../base/schema.ts";
import { callFormat } from "./remote-call.ts";

// The remote calls by which homes are moved, as they are sent. A change here needs a new PROTOCOL_VERSION.

const step = oneOf("prepare", "settle", "return", "flush", "flush-relayed", "hand-over", "arrive");
export type MoveStep = SchemaOf<typeof step>;

/** What keeps an engine from finishing a step. `busy` has the keys of the transfers whose consumers hold messages. */
const obstacle = record({ "reason": text, "left": count, "busy": optional(listOf(text)) });
export type Obstacle = SchemaOf<typeof obstacle>;

/** What an engine is home to, at one version of the table. */
const holdings = record({
  "version": count,
  "stores": flag,
  "subscriptionSlots": listOf(count),
  "queueSlots": listOf(count),
  /** Its queues that no slot moves, each with the engines that have a point of it. */
  "namedQueues": listOf(record({ "name": text, "holders": listOf(text) })),
  "subscriptions": count,
  "queues": count,
  "messages": count,
});
export type Holdings = SchemaOf<typeof holdings>;

const arrival = record({
  "queue": text,
  "topic": text,
  "selector": optional(text),
  "exceptFrom": optional(text),
  "shared": flag,
  "durable": flag,
  "edition": text,
  "owner": optional(text),
});
export type ArrivingSubscription = SchemaOf<typeof arrival>;

export const MOVE_STEP_CALL = callFormat("move-step", record({ "version": count, "step": step }), optional(obstacle));
export const HOLDINGS_CALL = callFormat("holdings", record({ "version": count, "name": optional(text) }), holdings);
export const ARRIVE_CALL = callFormat("arrive", record({ "move": count, "subscriptions": listOf(arrival) }), nothing);
export const MOVE_OBSTACLE_CALL = callFormat("move-obstacle", nothing, optional(text));

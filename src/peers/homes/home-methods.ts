import {
  ARRIVE_CALL,
  type ArrivingSubscription,
  HOLDINGS_CALL,
  type Holdings,
  MOVE_OBSTACLE_CALL,
  MOVE_STEP_CALL,
  type MoveStep,
  type Obstacle,
} from "../protocol/home-calls.ts";
import { BRIEF_TIMEOUT_MS, type RpcMethod, TAKEOVER_TIMEOUT_MS } from "../rpc/rpc-method.ts";

export const MOVE_STEP: RpcMethod<{ version: number; step: MoveStep }, Obstacle | undefined> = {
  ...MOVE_STEP_CALL,
  timeoutMs: BRIEF_TIMEOUT_MS,
};
/** With a name, it is about that queue or subscription alone. */
export const HOLDINGS: RpcMethod<{ version: number; name?: string | undefined }, Holdings> = {
  ...HOLDINGS_CALL,
  timeoutMs: BRIEF_TIMEOUT_MS,
};
export const ARRIVE: RpcMethod<{ move: number; subscriptions: readonly ArrivingSubscription[] }, undefined> = {
  ...ARRIVE_CALL,
  timeoutMs: TAKEOVER_TIMEOUT_MS,
};
export const MOVE_OBSTACLE: RpcMethod<undefined, string | undefined> = {
  ...MOVE_OBSTACLE_CALL,
  timeoutMs: BRIEF_TIMEOUT_MS,
};

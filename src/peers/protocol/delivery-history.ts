import { type Clock, toWallTime } from "../../base/clock.ts";
import type { Message } from "../../engine/index.ts";
import type { PeerHeaderOf } from "./peer-header.ts";

type DeliveryHistory = Pick<PeerHeaderOf<"loan">, "deliveryCount" | "failures" | "suspicion" | "pauseMs">;

/** A message's delivery counts and redelivery delay, for its peer header. Zeros are left out. */
export function historyOf({ deliveryCount, failures, suspicion, pauseMs }: DeliveryHistory): DeliveryHistory {
  return {
    deliveryCount,
    failures: failures || undefined,
    suspicion: suspicion || undefined,
    pauseMs: pauseMs || undefined,
  };
}

export function restoreHistory(message: Message, history: DeliveryHistory): Message {
  message.deliveryCount = history.deliveryCount;
  message.failures = history.failures ?? 0;
  message.suspicion = history.suspicion ?? 0;
  message.pauseMs = history.pauseMs ?? 0;
  return message;
}

/** When its delivery delay ends, as wall-clock time: a monotonic time means nothing to another run or engine. */
export function deliveryTimeOf({ availableAtMs }: Message, clock: Clock): number | undefined {
  if (availableAtMs === 0) return undefined;
  return Math.min(Math.ceil(toWallTime(clock, availableAtMs)), Number.MAX_SAFE_INTEGER);
}

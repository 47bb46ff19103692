import { Condition } from "../../amqp/errors.ts";
import { type AmqpError, amqpError } from "../../amqp/frames/outcomes.ts";
import type { Eviction } from "../../engine/queue/consumer.ts";
import type { Refusal, RefusalReason } from "../../engine/refusal.ts";

/** Each is the condition that a JMS client turns into the fitting exception. */
const CONDITIONS: Record<RefusalReason, string> = {
  "not-found": Condition.notFound,
  "invalid-address": Condition.notFound,
  "not-allowed": Condition.unauthorizedAccess,
  "not-owner": Condition.unauthorizedAccess,
  "no-responder": Condition.noResponder,
  "queue-full": Condition.resourceLimitExceeded,
  "too-large": Condition.messageSizeExceeded,
  "not-stored": Condition.internalError,
};

export function errorFor({ reason, detail }: Refusal): AmqpError {
  return amqpError(CONDITIONS[reason], detail);
}

export const EVICTIONS: Record<Eviction, AmqpError> = {
  "queue-deleted": amqpError(Condition.resourceDeleted, "the queue was deleted"),
  "queue-reclaimed": amqpError(Condition.stolen, "the queue's owner has reclaimed it from a newer connection"),
};

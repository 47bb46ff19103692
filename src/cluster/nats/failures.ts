import { JetStreamApiError } from "@nats-io/jetstream";
import { ClosedConnectionError, PermissionViolationError, RequestError, TimeoutError } from "@nats-io/transport-node";
import { isNoResponders } from "../../store/jetstream/stream-log.ts";

/** JetStream's error codes. */
export const CODES = {
  accountFull: 10002,
  noSuitablePeers: 10005,
  unavailable: 10008,
  insufficientResources: 10023,
  streamLimitReached: 10027,
  notEnabledForAccount: 10039,
  insufficientStorage: 10047,
  streamNotFound: 10059,
  storeFailed: 10077,
  reservationRequired: 10113,
} as const;

/** The client wraps errors in others, to a depth that varies. */
export function causeOf<Cause>(error: unknown, type: abstract new (...args: never[]) => Cause): Cause | undefined {
  if (error instanceof type) return error;
  return error instanceof Error ? causeOf(error.cause, type) : undefined;
}

export function codeOf(error: unknown): number | undefined {
  return causeOf(error, JetStreamApiError)?.code;
}

/** A few words on why a request failed. */
export function reasonFor(error: unknown): string {
  if (error instanceof TimeoutError) return "NATS did not answer in time";
  if (codeOf(error) === CODES.streamNotFound) return "NATS has lost the stream";
  const denied = causeOf(error, PermissionViolationError);
  if (denied) return `NATS does not allow this user to use ${denied.subject}`;
  if (isNoResponders(error) || codeOf(error) === CODES.unavailable) return "NATS JetStream is unavailable";
  if (codeOf(error) === CODES.accountFull || codeOf(error) === CODES.insufficientResources)
    return `NATS is out of space (${causeOf(error, JetStreamApiError)?.message})`;
  if (error instanceof JetStreamApiError) return `NATS refused: ${error.message}`;
  if (error instanceof ClosedConnectionError || error instanceof RequestError) return "NATS is not connected";
  return (error as Error).message;
}

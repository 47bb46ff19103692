import { FAILURE_PROPERTY, JmsAnnotation } from "../../amqp/message/conventions.ts";
import type { Parcel } from "../connection/outlet.ts";
import type { Context } from "../context.ts";
import type { Failure } from "../errors.ts";
import { Draft } from "../message/draft.ts";
import type { Received } from "../message/received.ts";
import type { MessageOptions, RespondOptions } from "../types.ts";

/** How a reply fared: accepted, not worth sending any more, or refused. */
export type Fate = "accepted" | "expired" | Failure;

const NO_REPLY_ADDRESS: Failure = { code: "not-found", detail: "it has no reply-to, and the responder no replyQueue" };

const MAX_FAILURE_LENGTH = 2000;
const PART_PATIENCE_MS = 1000;
const READER_PAUSE_MS = 250;

/** The way back to one request's sender. */
export class ReplyChannel {
  readonly address: string | undefined;
  readonly #context: Context;
  readonly #request: Received;
  readonly #quotedId: string | undefined;
  #waitingFromMs = Infinity;

  constructor(context: Context, request: Received, { replyQueue, useMessageId }: RespondOptions) {
    this.address = request.replyTo || replyQueue;
    this.#context = context;
    this.#request = request;
    this.#quotedId = useMessageId ? request.messageId : (request.correlationId ?? request.messageId);
  }

  /** Whether only the broker holds up the answer. A stream whose parts are being taken is still its handler's work. */
  get waiting(): boolean {
    return this.#context.clock.now() >= this.#waitingFromMs;
  }

  get lifetimeMs(): number {
    return (this.#request.expiresAt ?? Infinity) - this.#context.clock.now();
  }

  /** Throws if the body or the fields cannot be sent at all. */
  send(body: unknown, fields: MessageOptions, groupSequence?: number): Promise<Fate> {
    const { clock, outbox, counts, nextMessageId } = this.#context;
    const { persistent, annotations } = this.#request;
    const draft = new Draft(body, fields, persistent);
    const to = this.address;
    if (to === undefined) return Promise.resolve(NO_REPLY_ADDRESS);
    const correlationId = fields.correlationId ?? this.#quotedId;
    const kind = annotations[JmsAnnotation.replyTo];
    const toKind = typeof kind === "number" ? kind & 3 : undefined;
    this.#waitingFromMs = clock.now() + (groupSequence === undefined ? 0 : PART_PATIENCE_MS);
    return new Promise((resolve) => {
      const settle = (fate: Fate): void => {
        this.#waitingFromMs = Infinity;
        resolve(fate);
      };
      const parcel: Parcel = {
        encode: (): Buffer | undefined => {
          const { lifetimeMs } = this;
          if (lifetimeMs > 0) {
            return draft.encode({
              to,
              toKind,
              messageId: nextMessageId(),
              correlationId,
              groupSequence,
              nowMs: clock.now(),
              lifetimeMs,
            });
          }
          counts.expiredReplies++;
          settle("expired");
          return undefined;
        },
        onSettled: (failure) => {
          // A stream's queue is full because its reader is behind, so the stream waits for it.
          const isAhead = failure?.code === "queue-full" && groupSequence !== undefined;
          if (isAhead) clock.after(READER_PAUSE_MS, () => outbox.submitReply(to, parcel));
          else settle(failure ?? "accepted");
        },
      };
      outbox.submitReply(to, parcel);
    });
  }

  sendFailure({ code, detail }: Failure): Promise<Fate> {
    return this.send(detail.slice(0, MAX_FAILURE_LENGTH), { properties: { [FAILURE_PROPERTY]: code } });
  }
}

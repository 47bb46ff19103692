import type { Envelope } from "../amqp/message/envelope.ts";
import type { Conversation } from "./conversations.ts";
import type { Refusal } from "./refusal.ts";

/** A message on its way into a queue. */
export interface Message {
  readonly envelope: Envelope;
  /** Infinity for never. */
  readonly expiresAtMs: number;
  /** The conversation to which this is the reply. */
  readonly answers: Conversation | undefined;
}

/** How a sender learns, exactly once, whether its message was accepted. */
export interface Receipt {
  /** Whoever sent the message, so that what it leaves waiting can be withdrawn when it goes. */
  readonly sender: object | undefined;
  confirm(): void;
  refuse(refusal: Refusal): void;
}

/** For the messages that an engine sends itself. */
export const NO_RECEIPT: Receipt = { sender: undefined, confirm(): void {}, refuse(): void {} };

/** Lifetime is relative: the sender's clock counts only when it gave nothing else. */
export function ownExpiry({ ttlMs, absoluteExpiryMs }: Envelope, nowMs: number): number | undefined {
  return ttlMs === undefined ? absoluteExpiryMs : nowMs + ttlMs;
}

import type { Delivery } from "./delivery.ts";

export type Eviction = "queue-deleted" | "queue-reclaimed";

/**
 * How a consumer went, which decides what becomes of the messages that it held.
 * - `cleanly`: they are mostly prefetch that no application has seen, and go back as they were.
 * - `interrupted`, by the broker: they are marked as redelivered, but nothing is held against them.
 * - `lost`: one of them may be what killed it, so each counts as a failed delivery.
 */
export type Parting = "cleanly" | "interrupted" | "lost";

/** Where a queue's messages go. */
export interface Recipient {
  /** Whether it can take a message now. Whenever that becomes true, it calls `Feed.pull`. */
  readonly ready: boolean;
  /** A browser gets copies, which have no delivery to settle. */
  deliver(message: Buffer, delivery: Delivery | undefined): void;
  /** It has had every message that there is for it. */
  caughtUp(): void;
  /** The queue has no more use for it. It must close its feed. */
  evict(reason: Eviction): void;
}

/** A recipient's handle on its queue: a consumer or a browser. */
export interface Feed {
  readonly recipient: Recipient;
  pull(): void;
  close(how: Parting): void;
}

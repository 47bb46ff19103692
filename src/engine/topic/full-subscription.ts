import type { Message, SendCallback } from "../model/message.ts";
import { type Refusal, Shortage } from "../model/refusal.ts";
import { HeldPublishers } from "../queue/intake/held-publishers.ts";
import type { SubscriptionFilter } from "./subscription-filter.ts";

/**
 * Stands for a full subscription of another engine, so that publishers here are refused or wait as they would be
 * there. The messages themselves go to that engine's outbox.
 */
export class FullSubscription {
  readonly filter: SubscriptionFilter;
  /** What a publisher is told. */
  detail = "";
  readonly #blocks: boolean;
  readonly #held = new HeldPublishers();

  constructor(filter: SubscriptionFilter, overflow: "reject" | "block") {
    this.filter = filter;
    this.#blocks = overflow === "block";
  }

  get refusal(): Refusal {
    return new Shortage("queue-full", this.detail);
  }

  /** Whether a publication outside a transaction is taken, and its publisher made to wait. */
  get letsWait(): boolean {
    return this.#blocks && !this.#held.isExhausted;
  }

  get isBlocked(): boolean {
    return !this.#held.isEmpty;
  }

  /** Returns the callback for the publication's queues. The publisher is confirmed after both that and `release`. */
  hold(message: Message, publisher: SendCallback): SendCallback {
    return this.#held.add(message, publisher);
  }

  withdrawSends(sender: object): void {
    this.#held.abandon(sender);
  }

  /** The subscription has room, or has ended. */
  release(): void {
    this.#held.release(() => true);
  }
}

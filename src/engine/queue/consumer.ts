import type { Fields, Selector } from "../../selector/index.ts";
import type { Backlog } from "./backlog.ts";
import { Delivery } from "./delivery.ts";
import type { Entry } from "./entry.ts";
import type { Queue } from "./queue.ts";
import { type Search, searchFor } from "./search.ts";

export type Eviction = "queue-deleted" | "queue-reclaimed";

/** Where a consumer's messages go. */
export interface Recipient {
  /** Whether it can take a message now. Whenever that becomes true, it calls `Consumer.pull`. */
  readonly ready: boolean;
  deliver(message: Buffer, delivery: Delivery): void;
  /** It has had every message that there is for it. */
  caughtUp(): void;
  /** The queue has closed this consumer. */
  evict(reason: Eviction): void;
}

/** One recipient's standing with one queue, and the messages that it holds. */
export class Consumer {
  readonly queue: Queue;
  readonly recipient: Recipient;
  readonly selector: Selector | undefined;
  readonly search: Search;
  /** These two belong to the queue's `Consumers`. */
  hungry = false;
  lastTurn = 0;
  readonly #held = new Set<Delivery>();
  #open = true;

  constructor(queue: Queue, backlog: Backlog, recipient: Recipient, selector: Selector | undefined) {
    this.queue = queue;
    this.recipient = recipient;
    this.selector = selector;
    this.search = searchFor(selector, backlog, (entry) => this.wants(entry, backlog.fieldsOf(entry)));
  }

  get open(): boolean {
    return this.#open;
  }

  wants(entry: Entry, fields: Fields): boolean {
    return entry.refusedBy?.has(this) !== true && (this.selector?.matches(fields) ?? true);
  }

  pull(): void {
    if (this.#open) this.queue.dispatcher.feed(this);
  }

  hand(entry: Entry, message: Buffer): void {
    const delivery = new Delivery(this, entry);
    this.#held.add(delivery);
    this.recipient.deliver(message, delivery);
  }

  /** Whether the delivery was still held. Each is settled once, and the first word counts. */
  letGo(delivery: Delivery): boolean {
    return this.#held.delete(delivery);
  }

  /**
   * Gives back all that it holds. After a clean close that is mostly prefetch that no application has seen, and does
   * not count as a failed delivery.
   */
  close(how: "cleanly" | "lost"): void {
    if (!this.#open) return;
    this.#open = false;
    this.queue.dispatcher.consumers.delete(this);
    // In the queue's order, because each may go straight to another consumer.
    for (const delivery of [...this.#held].sort((a, b) => a.rank - b.rank)) {
      if (how === "lost") delivery.fail("its consumer was lost");
      else delivery.release();
    }
  }
}

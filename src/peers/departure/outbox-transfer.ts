import type { Commits, Consumer, Delivery, DeliveryTarget, OutgoingMessage, Queue } from "../../engine/index.ts";
import type { Outbox } from "../outbox/outbox.ts";

/** So that a deep outbox is not read into memory at once. */
const MAX_PER_COMMIT = 500;

export interface OutboxTransferOptions {
  readonly outbox: Outbox;
  readonly journal: Commits | undefined;
  admits(sequence: number): boolean;
  /** Puts the message elsewhere in this turn, or returns the queue that has no room for it. */
  take(delivery: Delivery): Queue | undefined;
}

/** Takes messages out of an outbox in order, each in the same commit that puts it elsewhere. */
export class OutboxTransfer implements DeliveryTarget {
  readonly #options: OutboxTransferOptions;
  readonly #consumerHandle: Consumer;
  #uncommitted = 0;
  #isWaiting = false;

  constructor(options: OutboxTransferOptions) {
    this.#options = options;
    const { outbox, admits } = options;
    this.#consumerHandle = outbox.queue.subscribe({ deliveryTarget: this, selector: undefined, admits });
  }

  get ready(): boolean {
    return !this.#isWaiting && this.#uncommitted < MAX_PER_COMMIT;
  }

  start(): void {
    this.#consumerHandle.pull();
  }

  deliver(_: OutgoingMessage, delivery: Delivery): void {
    this.#take(delivery);
  }

  caughtUp(): void {}

  evict(): void {
    this.stop();
  }

  stop(): void {
    this.#consumerHandle.close("cleanly");
  }

  #take(delivery: Delivery): void {
    const { take, journal } = this.#options;
    const full = take(delivery);
    this.#isWaiting = full !== undefined;
    if (full !== undefined) {
      full.whenRoom(() => {
        if (!this.#consumerHandle.open) return;
        this.#take(delivery);
        this.#consumerHandle.pull();
      });
      return;
    }
    delivery.accept();
    if (journal === undefined || ++this.#uncommitted < MAX_PER_COMMIT) return;
    journal.onceStored(() => {
      this.#uncommitted = 0;
      this.#consumerHandle.pull();
    });
  }
}

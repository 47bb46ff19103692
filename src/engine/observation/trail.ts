import type { Clock } from "../../base/clock.ts";
import { shorten } from "../../base/text.ts";

/** What tells one message from another. An `Envelope` is one. */
export interface Marks {
  readonly messageId: string | undefined;
  readonly correlationId: string | undefined;
  readonly replyTo: string | undefined;
}

/**
 * - `uncommitted`: the client `who` sent it to `queue` in a transaction.
 * - `queued`: it entered `queue`, from the client `who` or from elsewhere. `detail` is the address it was sent to.
 * - `delivered`, `acknowledged`, `returned`: the client `who` got it, was done with it, or gave it back.
 * - `forwarded`: the engine `who` has taken it from an outbox.
 * - `dropped`: `detail` is the reason.
 */
export type StepKind = "uncommitted" | "queued" | "delivered" | "acknowledged" | "returned" | "forwarded" | "dropped";

/** One thing that happened to a message on one engine. */
export interface Step extends Marks {
  readonly atMs: number;
  readonly kind: StepKind;
  readonly queue: string;
  readonly who: string | undefined;
  readonly detail: string | undefined;
}

const FIELDS = 7;

/**
 * The latest steps of all messages. Writing one must cost next to nothing, so they lie in one flat ring, with no object
 * and no index of their own, and a search reads them all.
 */
export class Trail {
  readonly #capacity: number;
  readonly #clock: Clock;
  readonly #startedAtMs: number;
  readonly #texts: (string | undefined)[] = [];
  readonly #times: number[] = [];
  #next = 0;

  constructor(capacity: number, clock: Clock) {
    this.#capacity = capacity;
    this.#clock = clock;
    this.#startedAtMs = clock.now();
  }

  /** Nothing that happened before this time is known. */
  get sinceMs(): number {
    if (this.#capacity === 0) return this.#clock.now();
    return this.#times.length < this.#capacity ? this.#startedAtMs : (this.#times[this.#next] as number);
  }

  record(kind: StepKind, queue: string, marks: Marks, who?: string, detail?: string): void {
    if (this.#capacity === 0) return;
    const { messageId, correlationId, replyTo } = marks;
    const texts = this.#texts;
    const at = this.#next * FIELDS;
    texts[at] = messageId && shorten(messageId);
    texts[at + 1] = correlationId && shorten(correlationId);
    texts[at + 2] = replyTo && shorten(replyTo);
    texts[at + 3] = kind;
    texts[at + 4] = queue;
    texts[at + 5] = who;
    texts[at + 6] = detail;
    this.#times[this.#next] = this.#clock.now();
    if (++this.#next === this.#capacity) this.#next = 0;
  }

  /** Newest first. `isWanted` sees only the ids, so that the steps that are passed over are never put together. */
  *search(isWanted: (messageId: string | undefined, correlationId: string | undefined) => boolean): Generator<Step> {
    const { length } = this.#times;
    for (let back = 1; back <= length; back++) {
      const index = (this.#next - back + length) % length;
      if (isWanted(this.#texts[index * FIELDS], this.#texts[index * FIELDS + 1])) yield this.#stepAt(index);
    }
  }

  #stepAt(index: number): Step {
    const [messageId, correlationId, replyTo, kind, queue, who, detail] = this.#texts.slice(
      index * FIELDS,
      (index + 1) * FIELDS,
    );
    const atMs = this.#times[index] as number;
    return { atMs, kind: kind as StepKind, queue: queue as string, messageId, correlationId, replyTo, who, detail };
  }
}

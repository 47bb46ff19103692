import type { Clock } from "../base/clock.ts";
import type { Change, Store } from "../store/store.ts";

type Committed = (error?: Error) => void;

/**
 * Group commit. All that is written in one turn, or while the previous commit is under way, goes into one atomic
 * commit, so a slower disk makes larger batches instead of a longer line.
 */
export class Journal {
  readonly store: Store;
  readonly #clock: Clock;
  readonly #onFailure: (error: Error) => void;
  #changes: Change[] = [];
  #waiting: Committed[] = [];
  #busy = false;
  #failure: Error | undefined;

  constructor(store: Store, clock: Clock, onFailure: (error: Error) => void) {
    this.store = store;
    this.#clock = clock;
    this.#onFailure = onFailure;
  }

  /** Why the latest commit failed, if it did. */
  get failure(): Error | undefined {
    return this.#failure;
  }

  write(change: Change): void {
    this.#changes.push(change);
    this.#schedule();
  }

  /** Calls back, in the order of asking, once all that has been written so far is committed or has failed. */
  afterCommit(committed: Committed): void {
    this.#waiting.push(committed);
    this.#schedule();
  }

  #schedule(): void {
    if (this.#busy) return;
    this.#busy = true;
    this.#clock.atEndOfTurn(() => this.#commit());
  }

  #commit(): void {
    const [changes, waiting] = [this.#changes, this.#waiting];
    this.#changes = [];
    this.#waiting = [];
    if (changes.length === 0) {
      this.#finish(waiting, undefined);
      return;
    }
    this.store.commit(changes, (error) => {
      this.#failure = error;
      if (error) this.#onFailure(error);
      this.#finish(waiting, error);
    });
  }

  #finish(waiting: readonly Committed[], error: Error | undefined): void {
    for (const committed of waiting) committed(error);
    this.#busy = false;
    if (this.#changes.length > 0 || this.#waiting.length > 0) this.#schedule();
  }
}

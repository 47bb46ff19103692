import type { Clock } from "../base/clock.ts";
import { formatDuration } from "../base/units.ts";
import type { Change, Store } from "../store/store.ts";
import type { Lease } from "./lease.ts";
import { notStored, type Refusal } from "./refusal.ts";

type Committed = (error?: Error) => void;

/** Longer than it takes a replicated store to elect a new leader. */
export const STORE_PATIENCE_MS = 15_000;

/** A commit has not ended in time. It is still under way, and all that was written will be part of it or a later one. */
export class Overdue extends Error {}

class Batch {
  readonly changes: Change[] = [];
  waiting: Committed[] = [];
  /** Those of the waiting who do not wait for ever. */
  readonly impatient: Committed[] = [];
}

/**
 * Group commit. All that is written in one turn, or while the previous commit is under way, goes into one atomic
 * commit, so a slower disk makes larger batches instead of a longer line.
 */
export class Journal {
  readonly store: Store;
  /** Only a store with a lease can be out of reach, and so only its commits can be overdue. */
  readonly lease: Lease | undefined;
  readonly #clock: Clock;
  readonly #onFailure: (error: Error) => void;
  #next = new Batch();
  #overdue: Batch | undefined;
  #busy = false;
  #failure: Error | undefined;

  constructor(store: Store, clock: Clock, onFailure: (error: Error) => void, lease?: Lease) {
    this.store = store;
    this.lease = lease;
    this.#clock = clock;
    this.#onFailure = onFailure;
  }

  /** Why persistent messages cannot be accepted, if they cannot. */
  get failure(): Error | undefined {
    return this.lease?.lapse ?? (this.#overdue ? this.#lateness() : this.#failure);
  }

  write(change: Change): void {
    this.#next.changes.push(change);
    this.#schedule();
  }

  /** Calls back, in the order of asking, once all that has been written so far is committed or has failed. */
  afterCommit(committed: Committed): void {
    this.#next.waiting.push(committed);
    this.#schedule();
  }

  /** The same, or sooner with `Overdue`. */
  afterCommitUnlessOverdue(committed: Committed): void {
    this.afterCommit(committed);
    if (this.lease === undefined) return;
    if (this.#next.impatient.push(committed) === 1 && this.#overdue) this.#clock.atEndOfTurn(() => this.#dismiss());
  }

  #schedule(): void {
    if (this.#busy) return;
    this.#busy = true;
    this.#clock.atEndOfTurn(() => this.#commit());
  }

  #commit(): void {
    const batch = this.#next;
    this.#next = new Batch();
    if (batch.changes.length === 0) {
      this.#finish(batch, undefined);
      return;
    }
    const patience =
      this.lease &&
      this.#clock.after(STORE_PATIENCE_MS, () => {
        this.#overdue = batch;
        this.#dismiss();
      });
    this.store.commit(batch.changes, (error) => {
      patience?.cancel();
      this.#overdue = undefined;
      this.#failure = error;
      if (error) this.#onFailure(error);
      this.#finish(batch, error);
    });
  }

  #finish({ waiting }: Batch, error: Error | undefined): void {
    for (const committed of waiting) committed(error);
    this.#busy = false;
    if (this.#next.changes.length > 0 || this.#next.waiting.length > 0) this.#schedule();
  }

  #dismiss(): void {
    for (const batch of this.#overdue ? [this.#overdue, this.#next] : []) {
      const dismissed = new Set(batch.impatient.splice(0));
      batch.waiting = batch.waiting.filter((committed) => !dismissed.has(committed));
      const error = this.#lateness();
      for (const committed of dismissed) committed(error);
    }
  }

  #lateness(): Overdue {
    return new Overdue(
      this.lease?.lapse?.message ?? `its store has not answered for ${formatDuration(STORE_PATIENCE_MS)}`,
    );
  }
}

/** Calls back once what has been written so far is stored, or cannot be. An engine without a store has nothing to wait for. */
export function afterCommit(journal: Journal | undefined, done: (refusal: Refusal | undefined) => void): void {
  if (journal) journal.afterCommitUnlessOverdue((error) => done(error && notStored(error)));
  else done(undefined);
}

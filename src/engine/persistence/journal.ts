import type { Clock, Timer } from "../../base/clock.ts";
import { formatDuration } from "../../base/units.ts";
import type { Change, Store } from "../../store/store.ts";
import type { Lease } from "../model/lease.ts";
import { notStored, type Refusal } from "../model/refusal.ts";
import { RetryBatch } from "./retry-batch.ts";
import { StoredTime } from "./stored-time.ts";

type Committed = (error?: Error) => void;

/** Longer than it takes a replicated store to elect a new leader. */
export const STORE_TIMEOUT_MS = 15_000;
const RETRY_MS = 1000;
/** A sync for acknowledgements alone would hold up the caller's next request, which can share one with them instead. */
export const LAZY_COMMIT_MS = 2;

/** A commit that has timed out may still succeed, and only a later commit can undo it. */
const MAY_BE_STORED = "; it may yet be delivered if its engine fails now";

/** A commit has not ended in time. It is still under way, and all that was written will be part of it or a later one. */
export class CommitTimeout extends Error {}

class Batch {
  readonly changes: Change[] = [];
  /** The changes that are retried if the commit fails. */
  readonly mandatory: Change[] = [];
  waiting: Committed[] = [];
  /** The waiters that are also called when the commit times out. */
  readonly timedWaiters: Committed[] = [];
  /** Whether it is committed as soon as the store is free. */
  isDue = false;
  /** The size of its messages, counting once a body that is added to several queues in a row. */
  messageBytes = 0;
  lastMessage: Uint8Array | undefined;
}

/**
 * Group commit. All that is written in one turn, or while the previous commit is under way, goes into one atomic
 * commit, so a slower disk makes larger batches instead of a longer queue of commits.
 *
 * When a commit fails, only its refusable changes are discarded, and their senders are told. The engine has already acted
 * on the others, so they are retried with each later commit until one succeeds.
 */
export class Journal {
  readonly store: Store;
  /** Only a store with a lease can be out of reach, and so only its commits can time out. */
  readonly lease: Lease | undefined;
  readonly time: StoredTime;
  readonly #clock: Clock;
  readonly #onFailure: (error: Error) => void;
  #next = new Batch();
  #committingBytes = 0;
  #timedOut: Batch | undefined;
  #busy = false;
  #failure: Error | undefined;
  #retryBatch: RetryBatch | undefined;
  /** The waiters that are called once `#retryBatch` is stored. */
  readonly #retryWaiters: Committed[] = [];
  #retry: Timer | undefined;
  #lazyCommit: Timer | undefined;
  #stopped = false;

  constructor(store: Store, clock: Clock, onFailure: (error: Error) => void, lease?: Lease) {
    this.store = store;
    this.lease = lease;
    this.time = new StoredTime(store, clock, (change) => this.write(change));
    this.#clock = clock;
    this.#onFailure = onFailure;
  }

  /** Why persistent messages cannot be accepted, if they cannot. */
  get failure(): Error | undefined {
    return this.lease?.lapse ?? this.store.stallReason ?? (this.#timedOut ? this.#timeoutError() : this.#failure);
  }

  /** The size of the messages that have been written and are not committed yet. */
  get pendingBytes(): number {
    return this.#committingBytes + this.#next.messageBytes;
  }

  /**
   * Whether moves between queues should wait for a commit. Each stores its message again and cannot be refused, so a
   * commit with too many would never fit into a store that is short of space.
   */
  get isCongested(): boolean {
    const { pendingBytes } = this;
    return pendingBytes > 0 && pendingBytes > (this.store.space?.writableBytes ?? Infinity) / 4;
  }

  write(change: Change): void {
    this.#next.mandatory.push(change);
    this.writeRefusable(change);
  }

  /** Like `write`, but the commit may wait a moment for one that somebody needs. */
  writeLazily(change: Change): void {
    this.#next.mandatory.push(change);
    this.#next.changes.push(change);
    this.#lazyCommit ??= this.#clock.after(LAZY_COMMIT_MS, () => this.#schedule());
  }

  /** For a change that is forgotten if its commit fails. The writer must not act on it before `afterCommit`. */
  writeRefusable(change: Change): void {
    const batch = this.#next;
    batch.changes.push(change);
    if (change.kind === "add" && change.message !== batch.lastMessage) {
      batch.lastMessage = change.message;
      batch.messageBytes += change.message.length;
    }
    this.#schedule();
  }

  /** Calls back, in the order of asking, once all that has been written so far is committed or has failed. */
  afterCommit(committed: Committed): void {
    this.#next.waiting.push(committed);
    this.#schedule();
  }

  /** The same, or sooner with `CommitTimeout`. */
  afterCommitOrTimeout(committed: Committed): void {
    this.afterCommit(committed);
    if (this.lease === undefined) return;
    if (this.#next.timedWaiters.push(committed) === 1 && this.#timedOut)
      this.#clock.atEndOfTurn(() => this.#failTimedWaiters());
  }

  /** Calls back once all that has been written so far is committed, however many attempts that takes. */
  onceStored(stored: () => void, onFailedAttempt?: () => void): void {
    const committed: Committed = (error) => {
      if (error) {
        this.#retryWaiters.push(committed);
        onFailedAttempt?.();
      } else {
        stored();
      }
    };
    this.afterCommit(committed);
  }

  /** No failed commit is tried again after this. */
  stop(): void {
    this.#stopped = true;
    this.time.stop();
    this.#retry?.cancel();
  }

  #schedule(): void {
    this.#next.isDue = true;
    if (this.#busy) return;
    this.#busy = true;
    this.#clock.atEndOfTurn(() => this.#commit());
  }

  #commit(): void {
    const batch = this.#next;
    this.#next = new Batch();
    this.#retry?.cancel();
    this.#lazyCommit?.cancel();
    this.#lazyCommit = undefined;
    const changes = this.#retryBatch ? [...this.#retryBatch.changes, ...batch.changes] : batch.changes;
    if (this.#retryWaiters.length > 0) batch.waiting = [...this.#retryWaiters.splice(0), ...batch.waiting];
    if (changes.length === 0) {
      this.#retryBatch = undefined;
      this.#finish(batch, undefined);
      return;
    }
    const timeout =
      this.lease &&
      this.#clock.after(STORE_TIMEOUT_MS, () => {
        this.#timedOut = batch;
        this.#failTimedWaiters();
      });
    this.#committingBytes = batch.messageBytes;
    this.store.commit(changes, (error) => {
      this.#committingBytes = 0;
      timeout?.cancel();
      this.#timedOut = undefined;
      this.#failure = error;
      if (error) {
        this.#onFailed(batch, error);
      } else {
        this.#retryBatch = undefined;
        this.store.overrun?.lower();
        this.#finish(batch, undefined);
      }
    });
  }

  #onFailed(batch: Batch, error: Error): void {
    // In a series of failures, report only the first and those that discard a change, so that retries do not fill the log.
    if (this.#retryBatch === undefined || batch.changes.length > batch.mandatory.length) this.#onFailure(error);
    this.#retryBatch ??= new RetryBatch();
    const retryBatch = this.#retryBatch;
    retryBatch.add(batch.mandatory);
    const finish = (): void => {
      if (!this.#stopped) this.#retry = this.#clock.after(RETRY_MS, () => this.#schedule());
      this.#finish(batch, error);
    };
    const { spaceFreeing } = retryBatch;
    if (spaceFreeing.length === 0) {
      finish();
      return;
    }
    this.store.commit(spaceFreeing, (failure) => {
      if (failure === undefined) retryBatch.onSpaceFreed();
      finish();
    });
  }

  #finish({ waiting }: Batch, error: Error | undefined): void {
    for (const committed of waiting) committed(error);
    this.#busy = false;
    if (this.#next.isDue) this.#schedule();
  }

  #failTimedWaiters(): void {
    for (const batch of this.#timedOut ? [this.#timedOut, this.#next] : []) {
      const expired = new Set(batch.timedWaiters.splice(0));
      batch.waiting = batch.waiting.filter((committed) => !expired.has(committed));
      const error = this.#timeoutError(batch === this.#timedOut ? MAY_BE_STORED : "");
      for (const committed of expired) committed(error);
    }
  }

  #timeoutError(caveat = ""): CommitTimeout {
    const known = this.store.stallReason ?? this.lease?.lapse;
    return new CommitTimeout(
      (known?.message ?? `its store has not answered for ${formatDuration(STORE_TIMEOUT_MS)}`) + caveat,
    );
  }
}

/** Waiting for the journal, without writing to it. */
export type Commits = Pick<Journal, "afterCommitOrTimeout" | "onceStored">;

/** Calls back once what has been written so far is stored, or cannot be. An engine without a store has nothing to wait for. */
export function afterCommit(journal: Commits | undefined, done: (refusal: Refusal | undefined) => void): void {
  if (journal) journal.afterCommitOrTimeout((error) => done(error && notStored(error)));
  else done(undefined);
}

import { encodeChanges } from "../log/changes.ts";
import {
  type Change,
  DamagedMessage,
  hasMessages,
  type Store,
  type StoredEntry,
  type StoredQueue,
  type StoreTotals,
} from "../store.ts";
import type { StreamSpace } from "../stream-space.ts";
import { appendCommit, type LogWriter } from "./append.ts";
import { CacheReadError, CacheWriteError } from "./disk-cache.ts";
import { type Log, LogFullError, UnusableLogError } from "./log.ts";
import { type LogState, POSITION_NOTE, type TrimLimits } from "./log-state.ts";
import { type TakeoverOptions, takeOver } from "./takeover.ts";
import { Trimmer, type TrimTarget } from "./trimmer.ts";
import { writeBack } from "./write-back.ts";

/** Progress after the log has lost commits: the loss was detected, repaired from the cache, or accepted. */
export type LossEvent = "found" | "written-back" | "accepted";

/** What an open store needs. Aborting `signal` closes the store, or abandons its opening. */
export interface LogWriterOptions extends TrimLimits, TakeoverOptions {
  /** Whether it is certain that no other process has the right to the log. */
  holdsLease(): boolean;
  /** Recreates the log if it has been deleted. */
  prepare(): Promise<void>;
  onPosition(position: number): void;
  onLoss(loss: LossEvent): void;
  /** The cache cannot be read, so the store ends as if it had been fenced. Opening it again makes a new cache. */
  onCacheFailure(error: Error): void;
}

/** A failed write-back has read the whole log, so the next one waits for this many pauses. */
const PAUSES_BETWEEN_REPAIRS = 10;
const LOST = "NATS has lost commits of this engine";
const UNVERIFIED = new Error("NATS is back, and has not yet been checked for lost commits");

class ForeignCommit extends Error {}

interface Commit {
  readonly body: Buffer;
  /** Such a commit fails if the log is full. Any other waits for room. */
  readonly hasMessages: boolean;
  readonly done: (error?: Error) => void;
}

export class LogStore implements Store {
  readonly #log: Log;
  readonly #writer: LogWriter;
  readonly #trimmer: Trimmer;
  readonly #onFenced: () => void;
  readonly #options: LogWriterOptions;
  /** Aborted when the store closes or is fenced. Its reason is the error with which commits fail. */
  readonly #ended = new AbortController();
  readonly #commits: Commit[] = [];
  #logState: LogState;
  #full: LogFullError | undefined;
  /** Set while the cache takes no more. Commits with messages are refused, as they would pile up in memory. */
  #cacheFull: CacheWriteError | undefined;
  /** Set while the log lacks records that `#logState` has applied. */
  #loss: Error | undefined;
  #verifiedConnection: number;
  #writing = false;

  constructor(log: Log, nonce: Buffer, logState: LogState, onFenced: () => void, options: LogWriterOptions) {
    this.#log = log;
    this.#logState = logState;
    this.#onFenced = onFenced;
    this.#options = options;
    this.#verifiedConnection = log.connectionCount;
    const onAttempt = (error?: unknown): void => {
      this.#full = error instanceof LogFullError ? error : undefined;
    };
    this.#writer = { log, nonce, pause: options.pause, signal: this.#ended.signal, onAttempt };
    const target: TrimTarget = {
      logState: () => this.#logState,
      appendCopies: async (copies) => (await this.#append(copies, true)) === undefined,
      announceFloor: (floor) => this.#tryAppend(this.#writer, encodeChanges([]), floor),
    };
    this.#trimmer = new Trimmer(target, this.#writer, options);
    const close = (): void => void this.close();
    options.signal.addEventListener("abort", close);
    this.#ended.signal.addEventListener("abort", () => options.signal.removeEventListener("abort", close));
    options.onPosition(logState.position);
    void this.#write();
  }

  /** Does not change once the store has closed, so a later open can repair the log from it. */
  get logState(): LogState {
    return this.#logState;
  }

  get isClosed(): boolean {
    return this.#ended.signal.aborted;
  }

  get stallReason(): Error | undefined {
    const unverified = this.#verifiedConnection < this.#log.connectionCount ? UNVERIFIED : undefined;
    return this.#full ?? this.#loss ?? this.#cacheFull ?? unverified;
  }

  get space(): StreamSpace {
    return this.#options.space;
  }

  get memoryBytes(): number {
    return this.#logState.memoryBytes;
  }

  get totals(): StoreTotals {
    const { items, contents, replayDiskBytes } = this.#logState;
    return { ...items.totals, pendingBytes: contents.pendingBytes, cacheBytes: replayDiskBytes };
  }

  freeBytes(): number {
    return this.#logState.freeDiskBytes();
  }

  queues(): Iterable<StoredQueue> {
    return this.#logState.contents.queues();
  }

  notes(): Iterable<readonly [string, string]> {
    return this.#logState.contents.notes().filter(([key]) => key !== POSITION_NOTE);
  }

  entries(queueId: number): Iterable<StoredEntry> {
    return this.#logState.contents.entries(queueId);
  }

  message(queueId: number, sequence: number): Buffer | undefined {
    try {
      return this.#logState.contents.message(queueId, sequence);
    } catch (error) {
      if (!(error instanceof CacheReadError)) throw error;
      // The log has the message whole. The store ends first, so that nothing the engine does about it is committed.
      this.#onCacheUnreadable(error);
      throw new DamagedMessage();
    }
  }

  commit(changes: readonly Change[], done: (error?: Error) => void): void {
    try {
      this.#ended.signal.throwIfAborted();
      const addsMessages = hasMessages(changes);
      if (this.#cacheFull && addsMessages) throw this.#cacheFull;
      const body = this.#logState.contents.encode(changes);
      const noSpace = addsMessages && this.space.checkCommit(body.length);
      if (noSpace) throw new LogFullError(noSpace);
      this.#commits.push({ body, hasMessages: addsMessages, done });
    } catch (error) {
      if (error instanceof CacheReadError) this.#onCacheUnreadable(error);
      queueMicrotask(() => done(error as Error));
      return;
    }
    void this.#write();
  }

  /** Looks for lost records, which no commit would find while the engine is idle, and frees room in the cache. */
  async verify(): Promise<void> {
    if (!this.isClosed) this.#writeCache(() => this.#logState.reclaim());
    this.#trimmer.resume();
    void this.#write();
    const [logState, connection] = [this.#logState, this.#log.connectionCount];
    const { lastSequence } = logState;
    const bounds = await this.#log.bounds().catch(() => undefined);
    if (bounds === undefined || logState !== this.#logState || this.isClosed) return;
    this.#verifiedConnection = connection;
    // A log that is longer may have been trimmed by a process that took it over.
    const lacksHead = bounds.first > logState.floor && bounds.last <= logState.lastSequence;
    if (bounds.last >= lastSequence && !lacksHead) return;
    this.#onLoss();
    void this.#write();
  }

  async close(): Promise<void> {
    this.#end(new Error("The store is closed"));
  }

  /** Runs commits and trimming steps one at a time, so a copy never overwrites a newer change. */
  async #write(): Promise<void> {
    if (this.#writing) return;
    this.#writing = true;
    try {
      while (!this.isClosed && (this.#loss || this.#commits.length > 0 || this.#trimmer.isDue)) {
        if (this.#loss) await this.#repair();
        const [commit] = this.#commits;
        if (commit) {
          const error = await this.#append(commit.body, commit.hasMessages);
          // The list is empty if `close` has already failed this commit.
          if (this.#commits.shift()) queueMicrotask(() => (error ? commit.done(error) : commit.done()));
          if (!this.#cacheFull) this.#writeCache(() => this.#logState.checkpointIfDue());
        }
        if (this.#trimmer.isDue) await this.#trimmer.trim(commit?.body.length ?? 0);
      }
    } catch (error) {
      if (isUnreadable(error)) this.#onCacheUnreadable(error);
      else if (!this.#ended.signal.aborted) throw error;
    } finally {
      this.#writing = false;
    }
  }

  /** A commit that has failed may leave its first records in the log, where the next commit discards them. */
  async #append(body: Buffer, failsWhenFull: boolean): Promise<LogFullError | undefined> {
    try {
      while (!(await this.#tryAppend({ ...this.#writer, failsWhenFull }, body)));
      return undefined;
    } catch (error) {
      if (error instanceof LogFullError) return error;
      throw error;
    }
  }

  /** False if the log had to be repaired instead, which replaces `#logState`. */
  async #tryAppend(writer: LogWriter, body: Buffer, floor?: number): Promise<boolean> {
    const outcome = await appendCommit(writer, this.#logState, body, floor);
    if (outcome === "appended") {
      this.#logState.dropUnusedBodies();
      this.#options.onPosition(this.#logState.position);
      return true;
    }
    if (outcome === "behind") this.#onLoss();
    // While we hold the lease, the conflicting record comes from a stalled opener with no right to the log: repair it.
    else if (!this.#options.holdsLease()) this.#fence();
    await this.#repair();
    return false;
  }

  #writeCache(write: () => void): void {
    try {
      write();
      this.#cacheFull = undefined;
    } catch (error) {
      if (error instanceof CacheWriteError) this.#cacheFull = error;
      else this.#onCacheUnreadable(error as Error);
    }
  }

  #onCacheUnreadable(error: Error): void {
    if (this.isClosed) return;
    this.#options.onCacheFailure(error);
    this.#fence(error);
  }

  #onLoss(): void {
    if (this.#loss) return;
    this.#loss = new Error(`${LOST}, which are being written back`);
    this.#options.onLoss("found");
  }

  /** Takes the log over again, and rewrites it to match `#logState`. Commits wait meanwhile. */
  async #repair(): Promise<void> {
    const { signal, pause } = this.#writer;
    await this.#trimmer.cancelPurges();
    for (;;) {
      signal.throwIfAborted();
      try {
        const rewritten = await this.#rewritten();
        this.#logState.close();
        this.#logState = rewritten;
        break;
      } catch (error) {
        if (error instanceof ForeignCommit) this.#fence();
        const reason = `${error instanceof UnusableLogError ? "its store " : ""}${(error as Error).message}`;
        this.#loss &&= new Error(`${LOST}, which cannot be written back yet: ${reason}`);
      }
      for (let count = 0; count < PAUSES_BETWEEN_REPAIRS; count++) await pause(signal);
    }
    this.#options.onPosition(this.#logState.position);
    if (this.#loss) this.#options.onLoss("written-back");
    this.#loss = undefined;
  }

  async #rewritten(): Promise<LogState> {
    const [{ nonce, signal }, copy] = [this.#writer, this.#logState];
    this.#options.checkOwnership();
    await this.#options.prepare();
    const logState = await takeOver(this.#log, nonce, { ...this.#options, signal }, (found) => {
      if (found.hasCommitsUnknownTo(copy, nonce)) throw new ForeignCommit();
    });
    try {
      await writeBack(this.#writer, logState, copy, copy.position, this.#options.stepBytes);
      signal.throwIfAborted();
      return logState;
    } catch (error) {
      logState.close();
      throw error;
    }
  }

  #fence(reason = new Error("Another process has taken over the store")): void {
    if (this.isClosed) return;
    queueMicrotask(this.#onFenced);
    this.#end(reason);
  }

  #end(error: Error): void {
    this.#ended.abort(error);
    for (const { done } of this.#commits.splice(0)) queueMicrotask(() => done(error));
  }
}

/** Outside `message`, a `DamagedMessage` says that the cache lacks a value which the log had. */
function isUnreadable(error: unknown): error is Error {
  return error instanceof CacheReadError || error instanceof DamagedMessage;
}

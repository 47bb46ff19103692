import { randomBytes } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import type { Change, Store, StoredEntry, StoredQueue } from "../store.ts";
import { appendSurely } from "./append.ts";
import { encodeChanges } from "./changes.ts";
import { type Log, LogFullError, type Pause } from "./log.ts";
import type { Mirror, TrimLimits } from "./mirror.ts";
import { commitRecords, NONCE_BYTES } from "./records.ts";
import { type Patience, takeOver } from "./take-over.ts";

/** The signal closes the store, or abandons its opening. */
export interface LogStoreOptions extends TrimLimits, Patience {}

const RETRY_MS = 100;

const DEFAULTS = {
  slackBytes: 4 * 2 ** 20,
  stepBytes: 2 ** 19,
  patienceMs: 20_000,
  checkRight(): void {},
  pause: (signal: AbortSignal) => delay(RETRY_MS, undefined, { signal }),
};

/**
 * Takes a log from its previous holder. `onFenced` is called once, when the store finds that it has lost the log, and
 * before it fails the commit under way, of which it cannot always tell whether it landed.
 */
export async function openLogStore(
  log: Log,
  onFenced: () => void,
  given: Partial<LogStoreOptions> = {},
): Promise<Store> {
  const options = { ...DEFAULTS, signal: new AbortController().signal, ...given };
  const nonce = randomBytes(NONCE_BYTES);
  const mirror = await takeOver(log, nonce, options);
  options.signal.throwIfAborted();
  return new LogStore(log, nonce, mirror, onFenced, options);
}

interface Commit {
  readonly body: Buffer;
  readonly done: (error?: Error) => void;
}

class LogStore implements Store {
  hindrance: Error | undefined;
  readonly #log: Log;
  readonly #nonce: Buffer;
  readonly #mirror: Mirror;
  readonly #onFenced: () => void;
  readonly #limits: TrimLimits;
  readonly #pause: Pause;
  /** Its reason is the error with which commits fail. */
  readonly #ended = new AbortController();
  readonly #commits: Commit[] = [];
  #writing = false;
  #purging = false;
  #purgeBefore = 0;

  constructor(log: Log, nonce: Buffer, mirror: Mirror, onFenced: () => void, options: LogStoreOptions) {
    this.#log = log;
    this.#nonce = nonce;
    this.#mirror = mirror;
    this.#onFenced = onFenced;
    this.#limits = options;
    this.#pause = options.pause;
    const close = (): void => void this.close();
    options.signal.addEventListener("abort", close);
    this.#ended.signal.addEventListener("abort", () => options.signal.removeEventListener("abort", close));
    void this.#write();
  }

  get memoryBytes(): number {
    return this.#mirror.contents.sizeBytes;
  }

  queues(): Iterable<StoredQueue> {
    return this.#mirror.contents.queues();
  }

  notes(): Iterable<readonly [string, string]> {
    return this.#mirror.contents.notes();
  }

  entries(queueId: number): Iterable<StoredEntry> {
    return this.#mirror.contents.entries(queueId);
  }

  message(queueId: number, sequence: number): Buffer | undefined {
    return this.#mirror.contents.message(queueId, sequence);
  }

  commit(changes: readonly Change[], done: (error?: Error) => void): void {
    try {
      this.#ended.signal.throwIfAborted();
      this.#commits.push({ body: encodeChanges(changes), done });
    } catch (error) {
      queueMicrotask(() => done(error as Error));
      return;
    }
    void this.#write();
  }

  async close(): Promise<void> {
    this.#end(new Error("The store is closed"));
  }

  /** Commits and steps of trimming take turns, so a copy is never older than the record before it. */
  async #write(): Promise<void> {
    if (this.#writing) return;
    this.#writing = true;
    try {
      while (!this.#ended.signal.aborted && (this.#commits.length > 0 || this.#isOversized())) {
        const [commit] = this.#commits;
        if (commit) {
          await this.#append(commit.body);
          // Unless closing has failed it already.
          if (this.#commits.shift()) queueMicrotask(() => commit.done());
        }
        if (this.#isOversized()) await this.#trim(commit?.body.length ?? 0);
      }
    } catch (error) {
      if (!this.#ended.signal.aborted) throw error;
    } finally {
      this.#writing = false;
    }
  }

  async #append(body: Buffer, floor = this.#mirror.floor): Promise<void> {
    const { signal } = this.#ended;
    for (const record of commitRecords(this.#nonce, floor, body, this.#log.maxRecordBytes)) {
      const outcome = await appendSurely(this.#log, record, this.#mirror.lastSequence, this.#pause, signal, (error) => {
        this.hindrance = error instanceof LogFullError ? error : undefined;
      });
      this.hindrance = undefined;
      if (outcome === "fenced" && !signal.aborted) {
        queueMicrotask(this.#onFenced);
        this.#end(new Error("Another process has taken over the store"));
      }
      signal.throwIfAborted();
      this.#mirror.follow(record);
    }
  }

  #isOversized(): boolean {
    return this.#mirror.isOversized(this.#limits, this.#log.maxRecordBytes);
  }

  async #trim(committedBytes: number): Promise<void> {
    // Steps that are smaller than the commits between them would fall behind.
    const stepBytes = Math.max(this.#limits.stepBytes, committedBytes);
    const copies = this.#mirror.copies({ slackBytes: this.#limits.slackBytes, stepBytes }, this.#log.maxRecordBytes);
    if (copies) await this.#append(encodeChanges(copies));
    const floor = this.#mirror.release();
    // So that a reader can tell this purge from a loss.
    if (floor > this.#mirror.floor) await this.#append(encodeChanges([]), floor);
    this.#purgeBefore = floor;
    void this.#purge();
  }

  /** No commit waits for this. A purge is safe however late it arrives, and the next holder makes up for a lost one. */
  async #purge(): Promise<void> {
    if (this.#purging) return;
    this.#purging = true;
    const { signal } = this.#ended;
    for (let purged = 0; purged < this.#purgeBefore && !signal.aborted; ) {
      const before = this.#purgeBefore;
      try {
        await this.#log.purge(before);
        purged = before;
      } catch {
        await this.#pause(signal).catch(() => {});
      }
    }
    this.#purging = false;
  }

  #end(error: Error): void {
    this.#ended.abort(error);
    for (const { done } of this.#commits.splice(0)) queueMicrotask(() => done(error));
  }
}

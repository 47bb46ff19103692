import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Contents } from "../contents/contents.ts";
import { LOG_FILE, STORE_FILE } from "../data-folder.ts";
import { freeDiskBytesOf } from "../disk-space.ts";
import type { Databases } from "../lmdb/databases.ts";
import { LOCK_FILE } from "../lmdb/folder-lock.ts";
import { freeBytesOf } from "../lmdb/free-space.ts";
import { NONCE_BYTES } from "../log/records.ts";
import { type Change, hasMessages, type Store, type StoredEntry, type StoredQueue } from "../store.ts";
import { RestartNeeded, writeCheckpoint } from "./checkpoints.ts";
import { FileFlag } from "./file-flag.ts";
import type { FileLog } from "./file-log.ts";
import { WatchedFiles } from "./watched-files.ts";

export const LOCK_FILES = [LOCK_FILE, `${LOCK_FILE}-lock`, `${STORE_FILE}-lock`];
/** The rest of the log is for the commit that passes this mark, and for acknowledgements while checkpoints fail. */
export const MAX_CHECKPOINT_BYTES = 2 * 2 ** 20;
/** The longest that a message removed from LMDB keeps its pages. Senders on a nearly full disk wait for those. */
const RECLAIM_MS = 1000;

export interface LocalStoreParts {
  readonly folder: string;
  readonly databases: Databases;
  readonly contents: Contents;
  readonly log: FileLog;
  readonly checkpointBytes: number;
  /** Closes the files, and unlocks the folder. */
  release(): Promise<void>;
}

/** A commit is one record in the log. A checkpoint moves what has lasted to LMDB, while the next commit waits. */
export class LocalStore implements Store {
  readonly overrun: FileFlag;
  readonly #parts: LocalStoreParts;
  readonly #contents: Contents;
  readonly #files: WatchedFiles;
  /** Resolves when the commit or checkpoint that is under way has ended. */
  #idle: Promise<void>;
  #closed: Promise<void> | undefined;
  #restartNeeded: RestartNeeded | undefined;
  #hasCheckpointFailed = false;
  #reclaimTimer: NodeJS.Timeout | undefined;

  constructor(parts: LocalStoreParts) {
    const { folder, contents } = parts;
    this.overrun = new FileFlag(join(folder, "overrun"));
    this.#parts = parts;
    this.#contents = contents;
    // The log comes last, so that it is reported only if the others are in place.
    this.#files = new WatchedFiles(folder, [STORE_FILE, ...LOCK_FILES, LOG_FILE]);
    this.#idle = Promise.resolve();
  }

  get memoryBytes(): number {
    return this.#contents.memoryBytes;
  }

  queues(): Iterable<StoredQueue> {
    return this.#contents.queues();
  }

  notes(): Iterable<readonly [string, string]> {
    return this.#contents.notes();
  }

  entries(queueId: number): Iterable<StoredEntry> {
    return this.#contents.entries(queueId);
  }

  message(queueId: number, sequence: number): Buffer | undefined {
    if (this.#restartNeeded) throw this.#restartNeeded;
    return this.#contents.message(queueId, sequence);
  }

  commit(changes: readonly Change[], done: (error?: Error) => void): void {
    const committed = this.#commit(changes);
    committed.then(() => done(), done);
    // A checkpoint that fails here is tried again, and reported, by the next commit with messages.
    const ended = committed.then(() => this.#afterCommit(changes)).catch(() => {});
    // A commit that cannot be encoded fails at once, while an earlier checkpoint may still be under way.
    this.#idle = this.#idle.then(() => ended);
  }

  freeBytes(): number {
    const { databases, folder } = this.#parts;
    if (this.#closed) return 0;
    return this.#restartNeeded ? freeDiskBytesOf(folder) : freeBytesOf(databases, folder);
  }

  close(): Promise<void> {
    // If the last checkpoint fails, the next start replays the log.
    this.#closed ??= this.#idle.then(() => this.#checkpointTo(undefined).catch(() => {})).then(this.#parts.release);
    return this.#closed;
  }

  get #isCheckpointDue(): boolean {
    const { log, checkpointBytes } = this.#parts;
    return log.usedBytes >= MAX_CHECKPOINT_BYTES || this.#contents.pendingBytes >= checkpointBytes;
  }

  /** A checkpoint that fails takes long, so acknowledgements that fit in the log do not wait for another attempt. */
  #needsCheckpointBefore(changes: readonly Change[], commit: Buffer): boolean {
    const { log } = this.#parts;
    if (log.usedBytes === Infinity) return true;
    // Emptying the log comes before making it grow, which a full disk would refuse even if LMDB had free pages.
    if (log.usedBytes > 0 && !log.fits(commit, freesRoom(changes))) return true;
    return this.#isCheckpointDue && hasMessages(changes);
  }

  #afterCommit(changes: readonly Change[]): Promise<void> | undefined {
    if (this.#isCheckpointDue && !this.#hasCheckpointFailed) return this.#checkpoint();
    if (this.#reclaimTimer === undefined && hasRemovals(changes))
      this.#reclaimTimer = setTimeout(() => this.#reclaim(), RECLAIM_MS).unref();
    return undefined;
  }

  #reclaim(): void {
    this.#reclaimTimer = undefined;
    if (this.#closed) return;
    this.#idle = this.#idle
      .then(() => (this.#contents.hasRemovedStoredMessages ? this.#checkpoint() : undefined))
      .catch(() => {});
  }

  async #commit(changes: readonly Change[]): Promise<void> {
    if (this.#closed) throw new Error("The store is closed");
    if (this.#restartNeeded) throw this.#restartNeeded;
    const commit = this.#contents.encode(changes);
    await this.#idle;
    if (this.#needsCheckpointBefore(changes, commit))
      await this.#checkpoint().catch((error) => this.#refuseMessages(changes, error));
    await this.#checkUsable();
    await this.#parts.log.append(commit, freesRoom(changes));
    try {
      this.#contents.apply(commit);
      this.#contents.dropUnusedBodies();
    } catch (cause) {
      // The commit is in the log, so it has succeeded. A restart checks the store, and replays it.
      this.#restartNeeded = new RestartNeeded("the store cannot be read", { cause });
    }
  }

  /** While checkpoints fail, the log takes no messages. It does take the acknowledgements that free a full disk. */
  #refuseMessages(changes: readonly Change[], error: Error): void {
    if (this.#parts.log.usedBytes === Infinity || hasMessages(changes)) throw error;
  }

  #checkpoint(): Promise<void> {
    return this.#checkpointTo(randomBytes(NONCE_BYTES));
  }

  async #checkpointTo(nonce: Buffer | undefined): Promise<void> {
    clearTimeout(this.#reclaimTimer);
    this.#reclaimTimer = undefined;
    await this.#checkUsable();
    await this.#writeCheckpoint(nonce);
  }

  /** Without a nonce no generation follows, and the store opens without its log. */
  async #writeCheckpoint(nonce: Buffer | undefined): Promise<void> {
    try {
      if (nonce) await this.#parts.log.announce(nonce);
      await writeCheckpoint(this.#parts.databases, [...this.#contents.checkpointWrites()], nonce);
    } catch (error) {
      this.#hasCheckpointFailed = true;
      if (error instanceof RestartNeeded) this.#restartNeeded = error;
      throw error;
    }
    this.#hasCheckpointFailed = false;
    this.#contents.onCheckpointed();
    await this.#parts.log.recycle(nonce);
  }

  async #checkUsable(): Promise<void> {
    const lost = this.#files.findLost();
    // What the log held is still in memory, and would be lost with this process.
    if (lost === LOG_FILE && !this.#restartNeeded) await this.#writeCheckpoint(undefined);
    if (lost) this.#restartNeeded ??= new RestartNeeded(`${lost} has been deleted or replaced`);
    if (this.#restartNeeded) throw this.#restartNeeded;
  }
}

function hasRemovals(changes: readonly Change[]): boolean {
  return changes.some(({ kind }) => kind === "remove" || kind === "remove-queue");
}

function freesRoom(changes: readonly Change[]): boolean {
  return !hasMessages(changes) && hasRemovals(changes);
}

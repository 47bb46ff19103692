import { unshared } from "../../base/retained.ts";
import { Contents } from "../contents/contents.ts";
import { changeBytes, decodeChanges, encodeChanges, type LogChange } from "../log/changes.ts";
import { decodeRecord, HEADER_BYTES } from "../log/records.ts";
import type { StreamSpace } from "../stream-space.ts";
import { DiskCache } from "./disk-cache.ts";
import { type Item, LiveItems, type LogOffset } from "./live-items.ts";

/**
 * Roughly what NATS stores beside each record. Counting it also gets a log of tiny records, which is slow to replay,
 * trimmed.
 */
export const RECORD_OVERHEAD_BYTES = 192;

/** The offset from a log sequence to a position. Sequences start lower after a loss, and positions must never fall. */
export const POSITION_NOTE = "log-position";

/** Set while a write-back is unfinished. */
export const WRITE_BACK_NOTE = "log-write-back";

export interface CacheOptions {
  readonly cacheFolder: string;
  /** How much may be pending in memory before it is written to the cache. */
  readonly checkpointBytes: number;
}

export interface TrimLimits {
  /** A log is trimmed once it is this much larger than twice what it would take to hold the contents. */
  readonly slackBytes: number;
  /** How much to copy forward at a time, while commits wait. */
  readonly stepBytes: number;
  /** As this runs short, a log is trimmed sooner and in smaller steps. */
  readonly space: StreamSpace;
}

/** Smaller steps would make garbage of their own, in headers, faster than `StreamSpace` allows. */
const MIN_STEP_BYTES = 64 * 2 ** 10;

/**
 * The state that results from replaying a log's records, and which of those records are still needed. Whatever reads
 * the contents may throw `CacheReadError`.
 */
export class LogState {
  readonly contents: Contents;
  readonly items: LiveItems;
  /** The highest purge limit announced in the log. A writer announces before it purges, so a later gap is a loss. */
  floor = 1;
  /** The sequence at which the replay began. */
  readonly firstSequence: number;
  readonly #cache: DiskCache;
  readonly #checkpointBytes: number;
  /** The nonces of the writers whose commits have been applied. */
  readonly #writers = new Set<string>();
  /** The last record of the last commit, not counting epoch records or an unfinished write-back. */
  #lastWrite: { readonly sequence: number; readonly writer: string } | undefined;
  #positionOffset = 0;
  #isHalfWrittenBack = false;
  /** The commit that `copies` made, until the next one is applied. */
  #copies: Buffer | undefined;
  #start: LogOffset;
  #end: LogOffset;
  #latestCommit: LogOffset;
  #unfinished: { readonly offset: LogOffset; readonly parts: Buffer[] } | undefined;

  constructor(firstSequence: number, { cacheFolder, checkpointBytes }: CacheOptions) {
    this.#cache = new DiskCache(cacheFolder);
    this.#checkpointBytes = checkpointBytes;
    this.contents = new Contents(this.#cache);
    this.items = new LiveItems(this.contents);
    this.firstSequence = firstSequence;
    this.#start = this.#end = this.#latestCommit = { sequence: firstSequence, offsetBytes: 0 };
  }

  get lastSequence(): number {
    return this.#end.sequence - 1;
  }

  /** Rises with each commit, for as long as the engine exists. It is 0 only for a log that never had a record. */
  get position(): number {
    return this.#lastWrite ? this.#lastWrite.sequence + this.#positionOffset : Math.min(1, this.lastSequence);
  }

  /** Whether a write-back has begun and not ended, so that the contents are a mixture of two states. */
  get isHalfWrittenBack(): boolean {
    return this.#isHalfWrittenBack;
  }

  get memoryBytes(): number {
    return this.contents.memoryBytes + this.items.memoryBytes;
  }

  /** About how much disk a replay would take. It also caches, for a while, what later records remove. */
  get replayDiskBytes(): number {
    const deadBytes = this.#end.offsetBytes - this.#start.offsetBytes - this.items.sizeBytes;
    return this.#cache.usedBytes + this.contents.pendingBytes + Math.max(0, deadBytes);
  }

  freeDiskBytes(): number {
    return this.#cache.freeBytes();
  }

  /** Whether a writer other than `self` has made a commit that `copy` has not applied. */
  hasCommitsUnknownTo(copy: LogState, self: Buffer): boolean {
    if (this.#lastWrite === undefined) return false;
    const { sequence, writer } = this.#lastWrite;
    return sequence >= copy.firstSequence && !copy.#writers.has(writer) && writer !== self.toString("hex");
  }

  /** Whether the log starts later than any announced purge explains. Valid once it has been read to its end. */
  get lacksHead(): boolean {
    return this.#start.sequence > this.floor;
  }

  /** Applies the log's next record. */
  apply(record: Buffer): void {
    const { begins, ends, isEpoch, nonce, floor, bytes } = decodeRecord(record);
    this.floor = Math.max(this.floor, floor);
    const offset = this.#end;
    const offsetBytes = offset.offsetBytes + record.length + RECORD_OVERHEAD_BYTES;
    this.#end = { sequence: offset.sequence + 1, offsetBytes };
    if (begins) this.#unfinished = { offset, parts: [] };
    const commit = this.#unfinished;
    // The commit's first record has been purged, so whatever was still needed of it has been copied forward.
    if (commit === undefined) return;
    commit.parts.push(bytes);
    if (!ends) return;
    this.#unfinished = undefined;
    this.#latestCommit = commit.offset;
    this.#applyCommit(unshared(begins ? bytes : Buffer.concat(commit.parts)), commit.offset);
    if (isEpoch || this.#isHalfWrittenBack) return;
    this.#lastWrite = { sequence: offset.sequence, writer: nonce.toString("hex") };
    this.#writers.add(this.#lastWrite.writer);
  }

  /** Call after each live commit, but only at the end of a replay or a write-back. */
  dropUnusedBodies(): void {
    this.contents.dropUnusedBodies((bodyId) => this.items.onBodyDropped(bodyId));
  }

  /** Throws `CacheWriteError`, and then keeps the pending changes in memory. */
  checkpointIfDue(): void {
    if (this.contents.pendingBytes > this.#checkpointBytes) this.#checkpoint();
  }

  /** The same, but also if that frees room in the cache. Removals alone take too little memory to make a checkpoint due. */
  reclaim(): void {
    if (this.contents.hasRemovedStoredMessages) this.#checkpoint();
    else this.checkpointIfDue();
  }

  /** Frees the cache's disk space. The contents cannot be read after this. */
  close(): void {
    this.#cache.close();
  }

  /** What a purge would free without any copying. */
  get releasableBytes(): number {
    return this.#firstNeeded().offsetBytes - this.#start.offsetBytes;
  }

  isOversized(limits: TrimLimits, maxRecordBytes: number): boolean {
    return this.#exceeds(this.#start, 1, limits, maxRecordBytes);
  }

  /**
   * A commit of the oldest items. Undefined if it is enough to release the records that hold none, and "no-room" if the
   * copies would not fit.
   */
  copies({ slackBytes, stepBytes, space }: TrimLimits, maxRecordBytes: number): Buffer | "no-room" | undefined {
    // Trim to well below the limit; otherwise every commit would be followed by a purge.
    if (!this.#exceeds(this.#firstNeeded(), 1 / 2, { slackBytes, space }, maxRecordBytes)) return undefined;
    const { writableBytes } = space;
    const wantedBytes = Math.min(stepBytes, Math.max(writableBytes / 4, MIN_STEP_BYTES));
    // Copies free nothing until they cover the oldest commit, so where room may run out a step covers all of that.
    const minCount = writableBytes < this.items.sizeBytes ? (this.items.oldestOrigin?.itemCount ?? 0) : 0;
    const copies: Item[] = [];
    let sizeBytes = 0;
    for (const item of this.items.oldestFirst()) {
      copies.push(item);
      sizeBytes += changeBytes(item);
      if (sizeBytes > writableBytes) return "no-room";
      if (sizeBytes >= wantedBytes && copies.length >= minCount) break;
    }
    this.#copies = encodeChanges(copies);
    return this.#copies;
  }

  /** Stops counting the records that are no longer needed, and returns the sequence of the first that is. */
  release(): number {
    this.#start = this.#firstNeeded();
    return this.#start.sequence;
  }

  #checkpoint(): void {
    this.#cache.write([...this.contents.checkpointWrites()]);
    this.contents.onCheckpointed();
  }

  #applyCommit(commit: Buffer, { sequence, offsetBytes }: LogOffset): void {
    const origin = { sequence, offsetBytes, itemCount: 0 };
    const onChange = (change: LogChange): void => {
      this.items.onChange(change, origin);
      if (change.kind !== "note") return;
      if (change.key === POSITION_NOTE) this.#positionOffset = Number(change.value);
      if (change.key === WRITE_BACK_NOTE) this.#isHalfWrittenBack = change.value !== "";
    };
    // Copies leave the contents as they are, so trimming needs no room in the cache.
    if (this.#copies?.equals(commit)) decodeChanges(commit).forEach(onChange);
    else this.contents.apply(commit, onChange);
    this.#copies = undefined;
  }

  #firstNeeded(): LogOffset {
    // The log is never emptied, so that its last record always tells its format and its sequence.
    return this.items.oldestOrigin ?? this.#latestCommit;
  }

  /** Whether the log from this offset on is longer than it may be, given that share of its slack. */
  #exceeds(from: LogOffset, share: number, limits: Omit<TrimLimits, "stepBytes">, maxRecordBytes: number): boolean {
    const { sizeBytes } = this.items;
    const records = Math.ceil(sizeBytes / (maxRecordBytes - HEADER_BYTES));
    const neededBytes = sizeBytes + records * (HEADER_BYTES + RECORD_OVERHEAD_BYTES);
    const garbageBytes = this.#end.offsetBytes - from.offsetBytes - neededBytes;
    const { slackBytes, space } = limits;
    return garbageBytes > Math.min(neededBytes + share * slackBytes, share * space.allowedGarbageBytes(neededBytes));
  }
}

import { unshared } from "../../base/retained.ts";
import { changeBytes, decodeChanges } from "../log/changes.ts";
import { damaged, decodeRecord, HEADER_BYTES } from "../log/records.ts";
import type { Change } from "../store.ts";
import { StoreState } from "../store-state.ts";

/**
 * Roughly what NATS stores beside each record. Counting it also gets a log of tiny records, which is slow to replay,
 * trimmed.
 */
export const RECORD_OVERHEAD_BYTES = 192;

/** The offset from a log sequence to a position. Sequences start lower after a loss, and positions must never fall. */
export const POSITION_NOTE = "log-position";

/** A point between two records: the sequence of the next, and the total size of the records applied before it. */
interface LogOffset {
  readonly sequence: number;
  readonly offsetBytes: number;
}

export interface TrimLimits {
  /** A log is trimmed once it is this much larger than twice what it would take to hold the contents. */
  readonly slackBytes: number;
  /** How much to copy forward at a time, while commits wait. */
  readonly stepBytes: number;
}

/** The state that results from replaying a log's records, and which of those records are still needed. */
export class LogState {
  /** Each item is stamped with the offset at which its commit begins. */
  readonly contents = new StoreState<LogOffset>(changeBytes);
  /** The highest purge limit announced in the log. A writer announces before it purges, so a later gap is a loss. */
  floor = 1;
  /** The sequence at which the replay began. */
  readonly firstSequence: number;
  /** The nonces of the writers whose commits have been applied. */
  readonly #writers = new Set<string>();
  /** The last record of the last commit, not counting epoch records. */
  #lastWrite: { readonly sequence: number; readonly writer: string } | undefined;
  #positionOffset = 0;
  #start: LogOffset;
  #end: LogOffset;
  #latestCommit: LogOffset;
  #unfinished: { readonly offset: LogOffset; readonly parts: Buffer[] } | undefined;

  constructor(firstSequence: number) {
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
    const body = begins ? bytes : Buffer.concat(commit.parts);
    for (const change of decodeChanges(body)) {
      if (change.kind === "add-body" || change.kind === "add-shared") throw damaged();
      this.contents.apply(
        change.kind === "add" ? { ...change, message: unshared(change.message as Buffer) } : change,
        commit.offset,
      );
      if (change.kind === "note" && change.key === POSITION_NOTE) this.#positionOffset = Number(change.value);
    }
    if (isEpoch) return;
    this.#lastWrite = { sequence: offset.sequence, writer: nonce.toString("hex") };
    this.#writers.add(this.#lastWrite.writer);
  }

  isOversized({ slackBytes }: TrimLimits, maxRecordBytes: number): boolean {
    return this.#excessBytes(this.#start, maxRecordBytes) > slackBytes;
  }

  /** The oldest items, to be committed again. Undefined if it is enough to release the records that hold none. */
  copies({ slackBytes, stepBytes }: TrimLimits, maxRecordBytes: number): Change[] | undefined {
    // Trim to well below the limit; otherwise every commit would be followed by a purge.
    if (this.#excessBytes(this.#firstNeeded(), maxRecordBytes) <= slackBytes / 2) return undefined;
    let roomBytes = stepBytes;
    const copies: Change[] = [];
    for (const { change } of this.contents.oldestFirst()) {
      if (roomBytes <= 0) break;
      copies.push(change);
      roomBytes -= changeBytes(change);
    }
    return copies;
  }

  /** Stops counting the records that are no longer needed, and returns the sequence of the first that is. */
  release(): number {
    this.#start = this.#firstNeeded();
    return this.#start.sequence;
  }

  #firstNeeded(): LogOffset {
    const [oldest] = this.contents.oldestFirst();
    // The log is never emptied, so that its last record always tells its format and its sequence.
    return oldest?.stamp ?? this.#latestCommit;
  }

  #excessBytes(from: LogOffset, maxRecordBytes: number): number {
    const { sizeBytes } = this.contents;
    const records = Math.ceil(sizeBytes / (maxRecordBytes - HEADER_BYTES));
    const neededBytes = sizeBytes + records * (HEADER_BYTES + RECORD_OVERHEAD_BYTES);
    return this.#end.offsetBytes - from.offsetBytes - 2 * neededBytes;
  }
}

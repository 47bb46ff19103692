import type { Clock } from "../../src/base/clock.ts";
import { textFootprint } from "../../src/base/retained.ts";
import { Contents } from "../../src/store/contents/contents.ts";
import { TABLE_NAMES } from "../../src/store/contents/tables.ts";
import type { LogChange } from "../../src/store/log/changes.ts";
import { commitRecord, decodeRecord, HEADER_BYTES, NONCE_BYTES } from "../../src/store/log/records.ts";
import type { Change, Store, StoredEntry, StoredQueue } from "../../src/store/store.ts";
import { MemoryTables } from "./memory-tables.ts";

const NONCE = Buffer.alloc(NONCE_BYTES);
export const CHECKPOINT_BYTES = 256 * 1024;

/** A checkpoint that fails, as on a full disk, may still write its deletions. The log is then kept. */
export type Checkpoint = "none" | "whole" | "deletions";

/**
 * The real stores' contents and records, with the log and the tables in memory. It lasts as long as the object does,
 * so a new engine can start on it.
 */
export class MemoryStore implements Store {
  /** While set, the store counts toward `maxMemory`: its pending changes, and this much for each message, as on NATS. */
  bytesPerMessage: number | undefined;
  /** Asked after each commit. */
  nextCheckpoint = (pendingBytes: number): Checkpoint => (pendingBytes > CHECKPOINT_BYTES ? "whole" : "none");
  /** The size of the largest record so far. */
  largestRecordBytes = 0;
  readonly #clock: Clock;
  readonly #tables = new MemoryTables();
  #log: Buffer[] = [];
  #contents = new Contents(this.#tables);
  /** By queue, the sequences of its messages, each with the memory that its entry's text takes. */
  readonly #sequences = new Map<number, Map<number, number>>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get memoryBytes() {
    const { bytesPerMessage } = this;
    return bytesPerMessage === undefined ? undefined : this.#contents.memoryBytes + this.#messages * bytesPerMessage;
  }

  get totals() {
    let entryTextBytes = 0;
    for (const queue of this.#sequences.values()) for (const bytes of queue.values()) entryTextBytes += bytes;
    const pendingBytes = this.bytesPerMessage === undefined ? 0 : this.#contents.pendingBytes;
    return { messages: this.#messages, entryTextBytes, pendingBytes };
  }

  queues(): Iterable<StoredQueue> {
    return this.#contents.queues();
  }

  notes() {
    return this.#contents.notes();
  }

  entries(queueId: number): Iterable<StoredEntry> {
    return this.#contents.entries(queueId);
  }

  message(queueId: number, sequence: number): Buffer | undefined {
    return this.#contents.message(queueId, sequence);
  }

  commit(changes: readonly Change[], done: (error?: Error) => void): void {
    const commit = this.#contents.encode(changes);
    this.pace(() => this.#append(commit), done);
  }

  async close(): Promise<void> {}

  /** Forgets all but the tables and the log, and replays that. */
  reopen() {
    this.#contents = new Contents(this.#tables);
    for (const record of this.#log) this.#contents.apply(decodeRecord(record).bytes);
    this.#contents.dropUnusedBodies();
  }

  /** Makes an empty store what a replay of the other would give. */
  protected copyFrom(other: MemoryStore) {
    for (const table of TABLE_NAMES)
      this.#tables.write(Array.from(other.#tables.rows(table), (row) => ({ table, ...row })));
    for (const [queueId, sequences] of other.#sequences) this.#sequences.set(queueId, new Map(sequences));
    this.#log = [...other.#log];
    this.reopen();
  }

  /** Decides when a commit lands, and when it is acknowledged. */
  protected pace(land: () => void, acknowledge: () => void): void {
    this.#clock.atEndOfTurn(() => {
      land();
      acknowledge();
    });
  }

  get #messages() {
    let count = 0;
    for (const { size } of this.#sequences.values()) count += size;
    return count;
  }

  #append(commit: Buffer) {
    const record = commitRecord(NONCE, 0, commit, 0, HEADER_BYTES + commit.length);
    this.#log.push(record);
    this.largestRecordBytes = Math.max(this.largestRecordBytes, record.length);
    this.#contents.apply(commit, (change) => this.#count(change));
    this.#contents.dropUnusedBodies();
    this.#checkpoint(this.nextCheckpoint(this.#contents.pendingBytes));
  }

  #checkpoint(checkpoint: Checkpoint) {
    if (checkpoint === "none") return;
    const writes = [...this.#contents.checkpointWrites()];
    this.#tables.write(checkpoint === "whole" ? writes : writes.filter(({ value }) => value === undefined));
    if (checkpoint !== "whole") return;
    this.#contents.onCheckpointed();
    this.#log = [];
  }

  #count(change: LogChange) {
    if (change.kind === "remove-queue") this.#sequences.delete(change.queueId);
    if (change.kind === "remove") this.#sequences.get(change.queueId)?.delete(change.sequence);
    if (change.kind !== "add" && change.kind !== "add-shared") return;
    const { sequence, groupId, peerHeader } = change.entry;
    const queue = this.#sequences.get(change.queueId) ?? new Map();
    this.#sequences.set(change.queueId, queue.set(sequence, textFootprint(groupId) + textFootprint(peerHeader)));
  }
}

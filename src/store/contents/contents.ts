import { bufferFootprint } from "../../base/retained.ts";
import { decodeNote, decodeQueue, encodeNote, encodeQueue, noteKey, queueIdOf, queueKey } from "../layouts.ts";
import { decodeChanges, encodeChanges, type LogChange } from "../log/changes.ts";
import type { Change, StoredEntry, StoredQueue } from "../store.ts";
import { type Addition, QueueContents } from "./queue-contents.ts";
import { SharedBodies } from "./shared-bodies.ts";
import type { Tables, Write } from "./tables.ts";

/** A change with its entry, a view of its message and its place in a map; and a shared body's reference count. */
const PENDING_CHANGE_BYTES = 400;
const SHARED_BODY_BYTES = 80;

/**
 * What a store holds: the commits since its last checkpoint, in memory, over the tables that the checkpoint wrote.
 * A live commit and a replayed one are applied alike. Applying a commit again, and those after it, changes nothing.
 */
export class Contents {
  readonly #tables: Tables;
  readonly #bodies: SharedBodies;
  readonly #notes = new Map<string, string>();
  /** Undefined for a queue that has been removed. */
  readonly #queues = new Map<number, StoredQueue | undefined>();
  readonly #messages = new Map<number, QueueContents>();
  #pendingCount = 0;
  /** A pending message is a view of its commit, and so keeps all of that in memory. */
  #commitBytes = 0;

  constructor(tables: Tables) {
    this.#tables = tables;
    this.#bodies = new SharedBodies(tables);
  }

  /** The memory that a checkpoint would free. */
  get pendingBytes(): number {
    return this.#commitBytes + this.#pendingCount * PENDING_CHANGE_BYTES;
  }

  get memoryBytes(): number {
    return this.pendingBytes + this.#bodies.count * SHARED_BODY_BYTES;
  }

  /** Whether a checkpoint would delete a message from the tables, and so free its pages. */
  get hasRemovedStoredMessages(): boolean {
    return [...this.#messages.values()].some((messages) => messages.hasRemovals);
  }

  queues(): StoredQueue[] {
    const stored = [...this.#tables.rows("queues")].filter(({ key }) => !this.#queues.has(queueIdOf(key)));
    const saved = [...this.#queues.values()].filter((queue) => queue !== undefined);
    return [...stored.map(({ key, value }) => decodeQueue(key, value)), ...saved].sort((a, b) => a.id - b.id);
  }

  notes(): [string, string][] {
    const stored = Array.from(this.#tables.rows("notes"), ({ value }) => decodeNote(value));
    return [...new Map([...stored, ...this.#notes])].filter(([, value]) => value !== "");
  }

  entries(queueId: number): Iterable<StoredEntry> {
    return this.#read(queueId).entries();
  }

  message(queueId: number, sequence: number): Buffer | undefined {
    return this.#read(queueId).message(sequence);
  }

  /** The change that would add a message again, as it is now. The message must be there. */
  additionOf(queueId: number, sequence: number): Addition {
    return this.#read(queueId).additionOf(sequence);
  }

  body(bodyId: number): Buffer | undefined {
    return this.#bodies.get(bodyId);
  }

  /** The changes as a commit for the log. It may refer to bodies that are held now, so it must be the next one applied. */
  encode(changes: readonly Change[]): Buffer {
    return encodeChanges(this.#bodies.share(changes));
  }

  /** Keeps views of `commit`, so nobody may alter it. `onChange` is called just before each change is applied. */
  apply(commit: Buffer, onChange?: (change: LogChange) => void): void {
    for (const change of decodeChanges(commit)) {
      onChange?.(change);
      this.#apply(change);
    }
    this.#commitBytes += bufferFootprint(commit.length);
  }

  /** Call after each live commit, but only at the end of a replay, in which a body may be unused for a while. */
  dropUnusedBodies(onDropped?: (bodyId: number) => void): void {
    this.#bodies.dropUnused(onDropped);
    if (this.#pendingCount === 0) this.#commitBytes = 0;
  }

  /**
   * What brings the tables up to date. Nothing may be applied until `onCheckpointed`, unless the writes fail. The
   * deletions among them may be written alone, if the log is kept.
   */
  *checkpointWrites(): Iterable<Write> {
    for (const [name, text] of this.#notes)
      yield { table: "notes", key: noteKey(name), ...(text !== "" && { value: encodeNote(name, text) }) };
    for (const [id, queue] of this.#queues)
      yield { table: "queues", key: queueKey(id), ...(queue && { value: encodeQueue(queue) }) };
    for (const messages of this.#messages.values()) yield* messages.checkpointWrites();
    yield* this.#bodies.checkpointWrites();
  }

  onCheckpointed(): void {
    this.#notes.clear();
    this.#queues.clear();
    this.#messages.clear();
    this.#bodies.onCheckpointed();
    this.#pendingCount = this.#commitBytes = 0;
  }

  #apply(change: LogChange): void {
    if (change.kind === "note") this.#notes.set(change.key, change.value);
    else if (change.kind === "save-queue") this.#queues.set(change.queue.id, change.queue);
    else if (change.kind === "add-body") this.#bodies.add(change.bodyId, change.message);
    else this.#applyToQueue(change);
  }

  #applyToQueue(change: Extract<LogChange, { queueId: number }>): void {
    let messages = this.#messages.get(change.queueId);
    if (messages === undefined) {
      messages = this.#read(change.queueId);
      this.#messages.set(change.queueId, messages);
    }
    this.#pendingCount -= messages.pendingCount;
    if (change.kind === "remove-queue") {
      this.#queues.set(change.queueId, undefined);
      messages.removeAll();
    } else {
      messages.apply(change);
    }
    this.#pendingCount += messages.pendingCount;
  }

  #read(queueId: number): QueueContents {
    return this.#messages.get(queueId) ?? new QueueContents(queueId, this.#tables, this.#bodies);
  }
}

import {
  decodeEntry,
  decodeReference,
  encodeEntry,
  encodeReference,
  entryKey,
  entryRange,
  type Reference,
  sequenceOf,
} from "../layouts.ts";
import type { LogChange } from "../log/changes.ts";
import { DamagedMessage, type StoredEntry } from "../store.ts";
import type { SharedBodies } from "./shared-bodies.ts";
import type { TableName, Tables, Write } from "./tables.ts";

export type Addition = Extract<LogChange, { kind: "add" | "add-shared" }>;
type MessageChange = Extract<LogChange, { kind: "add" | "add-shared" | "update" | "remove" }>;

/** One queue's messages: the changes since the last checkpoint, over what the tables have. */
export class QueueContents {
  readonly #id: number;
  readonly #tables: Tables;
  readonly #bodies: SharedBodies;
  /** By sequence, the one change that has the effect of all since the checkpoint. */
  readonly #pending = new Map<number, MessageChange>();
  /** The highest sequence in the tables. A message beyond it comes and goes without a look at them. */
  #lastStored: number | undefined;

  constructor(id: number, tables: Tables, bodies: SharedBodies) {
    this.#id = id;
    this.#tables = tables;
    this.#bodies = bodies;
  }

  get pendingCount(): number {
    return this.#pending.size;
  }

  get hasRemovals(): boolean {
    return [...this.#pending.values()].some(({ kind }) => kind === "remove");
  }

  *entries(): Iterable<StoredEntry> {
    const added = [...this.#pending.values()]
      .flatMap((change) => (change.kind === "remove" ? [] : change.entry))
      .sort((a, b) => b.sequence - a.sequence);
    for (const { key, value } of this.#tables.rows("entries", entryRange(this.#id))) {
      const sequence = sequenceOf(key);
      while ((added.at(-1)?.sequence ?? Infinity) <= sequence) yield added.pop() as StoredEntry;
      if (!this.#pending.has(sequence)) yield decodeEntry(key, value);
    }
    yield* added.reverse();
  }

  message(sequence: number): Buffer | undefined {
    const change = this.#pending.get(sequence);
    if (change?.kind === "remove") return undefined;
    if (change?.kind === "add") return Buffer.from(change.message);
    const reference = this.#referenceOf(sequence);
    const key = entryKey(this.#id, sequence);
    const message = reference ? this.#join(reference) : this.#tables.get("messages", key);
    if (message === undefined && (change !== undefined || this.#tables.has("entries", key))) throw new DamagedMessage();
    return message;
  }

  additionOf(sequence: number): Addition {
    const change = this.#pending.get(sequence);
    if (change?.kind === "add" || change?.kind === "add-shared") return change;
    const [queueId, key] = [this.#id, entryKey(this.#id, sequence)];
    const stored = (table: TableName): Buffer => {
      const value = this.#tables.get(table, key);
      if (value === undefined) throw new DamagedMessage();
      return value;
    };
    const entry = change?.kind === "update" ? change.entry : decodeEntry(key, stored("entries"));
    const reference = this.#referenceOf(sequence);
    return reference
      ? { ...reference, kind: "add-shared", queueId, entry }
      : { kind: "add", queueId, entry, message: stored("messages") };
  }

  apply(change: MessageChange): void {
    if (change.kind === "update") {
      this.#update(change);
      return;
    }
    const sequence = change.kind === "remove" ? change.sequence : change.entry.sequence;
    const former = this.#referenceOf(sequence);
    if (former) this.#bodies.release(former.bodyId);
    if (change.kind === "add-shared") this.#bodies.retain(change.bodyId);
    if (change.kind === "remove" && !this.#mayBeStored(sequence)) this.#pending.delete(sequence);
    else this.#pending.set(sequence, change);
  }

  removeAll(): void {
    const stored = Array.from(this.#tables.keys("entries", entryRange(this.#id)), sequenceOf);
    for (const sequence of [...stored, ...this.#pending.keys()])
      this.apply({ kind: "remove", queueId: this.#id, sequence });
  }

  *checkpointWrites(): Iterable<Write> {
    for (const [sequence, change] of this.#pending) {
      const key = entryKey(this.#id, sequence);
      if (change.kind !== "update" && this.#mayBeStored(sequence))
        yield* (["entries", "messages", "references"] as const).map((table) => ({ table, key }));
      if (change.kind !== "remove") yield { table: "entries", key, value: encodeEntry(change.entry) };
      if (change.kind === "add") yield { table: "messages", key, value: change.message };
      if (change.kind === "add-shared") yield { table: "references", key, value: encodeReference(change) };
    }
  }

  /** A trimmed log can hold an update whose message comes later, as a copy. That update is ignored. */
  #update(update: Extract<MessageChange, { kind: "update" }>): void {
    const { entry } = update;
    const earlier = this.#pending.get(entry.sequence);
    if (earlier?.kind === "remove") return;
    if (earlier !== undefined) this.#pending.set(entry.sequence, { ...earlier, entry });
    else if (this.#tables.has("entries", entryKey(this.#id, entry.sequence))) this.#pending.set(entry.sequence, update);
  }

  #join({ head, bodyId }: Reference): Buffer | undefined {
    const body = this.#bodies.get(bodyId);
    return body && head.length > 0 ? Buffer.concat([head, body]) : body;
  }

  #referenceOf(sequence: number): Reference | undefined {
    if (this.#bodies.count === 0) return undefined;
    const change = this.#pending.get(sequence);
    if (change?.kind === "add-shared") return change;
    if (change?.kind === "add" || change?.kind === "remove" || !this.#mayBeStored(sequence)) return undefined;
    const reference = this.#tables.get("references", entryKey(this.#id, sequence));
    return reference && decodeReference(reference);
  }

  #mayBeStored(sequence: number): boolean {
    if (this.#lastStored === undefined) {
      const key = this.#tables.lastKey("entries", entryRange(this.#id));
      this.#lastStored = key ? sequenceOf(key) : 0;
    }
    return sequence <= this.#lastStored;
  }
}

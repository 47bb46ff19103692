import { DamagedRecord } from "../damaged-record.ts";
import {
  BODY_KEY_BYTES,
  bodyIdOf,
  bodyKey,
  decodeNote,
  decodeQueue,
  decodeReference,
  ENTRY_KEY_BYTES,
  encodeNote,
  encodeQueue,
  encodeReference,
  entryBytes,
  queueIdOf,
  queueKey,
  type Reference,
  readEntry,
  SEQUENCE_BYTES,
  writeEntry,
  writeEntryKey,
} from "../layouts.ts";
import type { Change, StoredEntry } from "../store.ts";

// A change is its kind, then its fields, each after its size. docs/contributing/formats.md has the table.

/** A change as a log has it. A shared body is added once, and lasts while an entry refers to it. */
export type LogChange =
  | Change
  | { readonly kind: "add-body"; readonly bodyId: number; readonly message: Uint8Array }
  | ({ readonly kind: "add-shared"; readonly queueId: number; readonly entry: StoredEntry } & Reference);

const KINDS = ["note", "save-queue", "remove-queue", "add", "update", "remove", "add-body", "add-shared"] as const;
const SIZE_BYTES = 4;
const KEY_FIELD_BYTES = SIZE_BYTES + ENTRY_KEY_BYTES;

/** The result shares its memory with nothing, so keeping it keeps no more. */
export function encodeChanges(changes: readonly LogChange[]): Buffer {
  const commit = Buffer.allocUnsafeSlow(changes.reduce((sum, change) => sum + changeBytes(change), 0));
  let at = 0;
  for (const change of changes) at = writeChange(commit, commit.writeUInt8(KINDS.indexOf(change.kind), at), change);
  return commit;
}

export function changeBytes(change: LogChange): number {
  switch (change.kind) {
    case "note":
      return 1 + SIZE_BYTES + encodeNote(change.key, change.value).length;
    case "save-queue":
      return 1 + 2 * SIZE_BYTES + queueKey(change.queue.id).length + encodeQueue(change.queue).length;
    case "remove-queue":
      return 1 + SIZE_BYTES + queueKey(change.queueId).length;
    case "add":
      return 1 + KEY_FIELD_BYTES + 2 * SIZE_BYTES + entryBytes(change.entry) + change.message.length;
    case "update":
      return 1 + KEY_FIELD_BYTES + SIZE_BYTES + entryBytes(change.entry);
    case "remove":
      return 1 + KEY_FIELD_BYTES;
    case "add-body":
      return 1 + 2 * SIZE_BYTES + BODY_KEY_BYTES + change.message.length;
    case "add-shared":
      return 1 + KEY_FIELD_BYTES + 2 * SIZE_BYTES + entryBytes(change.entry) + BODY_KEY_BYTES + change.head.length;
  }
}

/** Like the other writers here, returns the offset after what it wrote. */
function writeChange(commit: Buffer, at: number, change: LogChange): number {
  switch (change.kind) {
    case "note":
      return writeField(commit, at, encodeNote(change.key, change.value));
    case "save-queue":
      return writeField(commit, writeField(commit, at, queueKey(change.queue.id)), encodeQueue(change.queue));
    case "remove-queue":
      return writeField(commit, at, queueKey(change.queueId));
    case "add":
      return writeField(commit, writeKeyAndEntry(commit, at, change.queueId, change.entry), change.message);
    case "update":
      return writeKeyAndEntry(commit, at, change.queueId, change.entry);
    case "remove":
      return writeEntryKey(commit, commit.writeUInt32BE(ENTRY_KEY_BYTES, at), change.queueId, change.sequence);
    case "add-body":
      return writeField(commit, writeField(commit, at, bodyKey(change.bodyId)), change.message);
    case "add-shared":
      return writeField(commit, writeKeyAndEntry(commit, at, change.queueId, change.entry), encodeReference(change));
  }
}

function writeField(commit: Buffer, at: number, field: Uint8Array): number {
  commit.set(field, commit.writeUInt32BE(field.length, at));
  return at + SIZE_BYTES + field.length;
}

function writeKeyAndEntry(commit: Buffer, at: number, queueId: number, entry: StoredEntry): number {
  const sizeAt = writeEntryKey(commit, commit.writeUInt32BE(ENTRY_KEY_BYTES, at), queueId, entry.sequence);
  const end = writeEntry(commit, sizeAt + SIZE_BYTES, entry);
  commit.writeUInt32BE(end - sizeAt - SIZE_BYTES, sizeAt);
  return end;
}

/** Each message is a view of `commit`. */
export function decodeChanges(commit: Buffer): LogChange[] {
  const fields = new FieldReader(commit);
  const changes: LogChange[] = [];
  while (!fields.isAtEnd) changes.push(readChange(fields));
  return changes;
}

function readChange(fields: FieldReader): LogChange {
  const kind = KINDS[fields.byte()];
  switch (kind) {
    case "note": {
      const [key, value] = decodeNote(fields.bytes());
      return { kind, key, value };
    }
    case "save-queue":
      return { kind, queue: decodeQueue(fields.bytes(), fields.bytes()) };
    case "remove-queue":
      return { kind, queueId: queueIdOf(fields.bytes()) };
    case "add":
      return { kind, queueId: fields.entryKey(), entry: fields.entry(), message: fields.bytes() };
    case "update":
      return { kind, queueId: fields.entryKey(), entry: fields.entry() };
    case "remove":
      return { kind, queueId: fields.entryKey(), sequence: fields.sequence };
    case "add-body":
      return { kind, bodyId: bodyIdOf(fields.bytes()), message: fields.bytes() };
    case "add-shared":
      return { kind, queueId: fields.entryKey(), entry: fields.entry(), ...decodeReference(fields.bytes()) };
    default:
      throw new DamagedRecord("a change of no known kind");
  }
}

/** Reads keys and entries in place, since every persistent message passes here twice. */
class FieldReader {
  readonly #commit: Buffer;
  /** Where the last field that was read begins and ends. */
  #start = 0;
  #end = 0;

  constructor(commit: Buffer) {
    this.#commit = commit;
  }

  get isAtEnd(): boolean {
    return this.#end >= this.#commit.length;
  }

  /** Right after `entryKey`, the key's sequence. */
  get sequence(): number {
    return this.#commit.readUIntBE(this.#end - SEQUENCE_BYTES, SEQUENCE_BYTES);
  }

  byte(): number {
    return this.#commit.readUInt8(this.#end++);
  }

  bytes(): Buffer {
    this.#advance();
    return this.#commit.subarray(this.#start, this.#end);
  }

  /** Returns the key's queue id. */
  entryKey(): number {
    this.#advance();
    if (this.#end - this.#start !== ENTRY_KEY_BYTES) throw new DamagedRecord("a key");
    return this.#commit.readUInt32BE(this.#start);
  }

  /** The entry that follows its key. */
  entry(): StoredEntry {
    const { sequence } = this;
    this.#advance();
    return readEntry(this.#commit, this.#start, this.#end, sequence);
  }

  #advance(): void {
    const { length } = this.#commit;
    this.#start = this.#end + SIZE_BYTES;
    this.#end = this.#start > length ? this.#start : this.#start + this.#commit.readUInt32BE(this.#end);
    if (this.#end > length) throw new DamagedRecord("a change that is cut short");
  }
}

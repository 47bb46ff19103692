import type { Row, TableName, Write } from "../contents/tables.ts";
import {
  BODY_KEY_BYTES,
  bodyIdOf,
  decodeEntry,
  decodeNote,
  decodeQueue,
  decodeReference,
  ENTRY_KEY_BYTES,
  encodeEntry,
  encodeQueue,
  queueIdOf,
  queueKey,
  sequenceOf,
} from "../layouts.ts";
import { Damage, type OnDamage } from "../lmdb/reading/damage.ts";
import type { StoreFile } from "../lmdb/reading/store-file.ts";
import type { IsWanted } from "../lmdb/reading/tree-walk.ts";
import { contentOf, isIntact } from "../lmdb/records.ts";
import type { StoredQueue } from "../store.ts";

/** Which of a checkpoint's bodies to read. */
export type BodyChoice = Readonly<Partial<Record<"messages" | "bodies", IsWanted>>>;

/** For a message whose body is intact and whose entry is not. The body still has its own header. */
const DEFAULT_ENTRY = {
  priority: 4,
  expiresAtMs: Infinity,
  deliveryCount: 1,
  availableAtMs: 0,
  groupId: undefined,
  peerHeader: undefined,
};

/** For the messages of a queue whose record is lost. */
export function placeholderQueue(id: number): StoredQueue {
  return { id, name: `salvaged.${id}`, deliveryHorizon: 0 };
}

/**
 * A checkpoint's rows, checked against their checksums and each other. Where `onDamage` returns, what is damaged is left
 * out or replaced, so that the rows still make a sound store.
 */
export class CheckedRows {
  readonly #file: StoreFile;
  readonly #onDamage: OnDamage;
  readonly #queueNames = new Map<number, string>();
  /** By id, the size of each intact shared body. */
  readonly #sharedSizes = new Map<number, number>();
  /** The tables of which a part has not been read. */
  readonly #partlyRead = new Set<TableName>();
  #choice: BodyChoice;

  constructor(file: StoreFile, onDamage: OnDamage, choice: BodyChoice = {}) {
    this.#file = file;
    this.#onDamage = onDamage;
    this.#choice = choice;
  }

  *[Symbol.iterator](): Iterator<Required<Write>> {
    const file = this.#file;
    const freePages = file.freePages();
    // A file that lacks pages has most likely been cut short, and only the leaves can tell.
    if (freePages.unaccountedFor > 0) this.#choice = {};
    yield* this.#records("queues", "a queue", ({ key, value }) =>
      this.#queueNames.set(queueIdOf(key), decodeQueue(key, value).name),
    );
    yield* this.#records("notes", "a note", ({ value }) => decodeNote(value));
    yield* this.#records("bodies", "a shared body", ({ key, value }) =>
      this.#sharedSizes.set(bodyIdOf(key), value.length),
    );
    const parts = [this.#parts("entries", "entry"), this.#parts("messages", "body"), this.#parts("references", "body")];
    for (const [key, values] of join(parts)) yield* this.#message(key, values);
    const [entries, bodies] = [file.countOf("entries"), file.countOf("messages") + file.countOf("references")];
    if (entries !== bodies) this.#report(`it has ${entries} entries and ${bodies} bodies`);
    freePages.checkUnused();
  }

  *#records(table: TableName, what: string, read: (row: Row) => unknown): Iterable<Required<Write>> {
    for (const { key, value } of this.#rows(table)) {
      const row = { table, key, value: contentOf(value) };
      if (isIntact(key, value) && succeeds(() => read(row))) yield row;
      else this.#report(`the record of ${what} is wrong`);
    }
  }

  *#parts(table: TableName, what: string): Generator<Row, undefined> {
    for (const { key, value } of this.#rows(table)) {
      if (key.length === ENTRY_KEY_BYTES && isIntact(key, value)) yield { key, value: contentOf(value) };
      else this.#report(`the ${what} of ${this.#nameOf(key)} fails its checksum`);
    }
  }

  #rows(table: TableName): Iterable<Row> {
    const isWanted = table === "messages" || table === "bodies" ? this.#choice[table] : undefined;
    return this.#file.rows(table, (upTo, sizeBytes) => {
      const wanted = isWanted?.(upTo, sizeBytes) ?? true;
      if (!wanted) this.#partlyRead.add(table);
      return wanted;
    });
  }

  *#message(key: Buffer, [entry, message, reference]: readonly (Buffer | undefined)[]): Iterable<Required<Write>> {
    const queueId = queueIdOf(key);
    if (!this.#queueNames.has(queueId)) yield this.#placeholderFor(queueId);
    const sizeBytes = reference ? this.#sizeBehind(reference) : message?.length;
    if (sizeBytes === undefined && !this.#partlyRead.has(reference ? "bodies" : "messages")) {
      this.#report(`${this.#nameOf(key)} has lost its body`);
      return;
    }
    const isReadable = entry !== undefined && succeeds(() => decodeEntry(key, entry));
    yield { table: "entries", key, value: isReadable ? entry : this.#defaultEntryFor(key, sizeBytes ?? 0) };
    if (reference) yield { table: "references", key, value: reference };
    else if (message) yield { table: "messages", key, value: message };
  }

  #sizeBehind(reference: Buffer): number | undefined {
    if (reference.length < BODY_KEY_BYTES) return undefined;
    const { bodyId, head } = decodeReference(reference);
    const bodyBytes = this.#sharedSizes.get(bodyId);
    return bodyBytes && head.length + bodyBytes;
  }

  #placeholderFor(id: number): Required<Write> {
    this.#report(`it has messages of queue ${id}, but no such queue`);
    const queue = placeholderQueue(id);
    this.#queueNames.set(id, queue.name);
    return { table: "queues", key: queueKey(id), value: encodeQueue(queue) };
  }

  #defaultEntryFor(key: Buffer, sizeBytes: number): Buffer {
    this.#report(`${this.#nameOf(key)} has lost its entry`);
    return encodeEntry({ ...DEFAULT_ENTRY, sequence: sequenceOf(key), sizeBytes });
  }

  #nameOf(key: Buffer): string {
    const queue = key.length === ENTRY_KEY_BYTES ? this.#queueNames.get(queueIdOf(key)) : undefined;
    return queue === undefined ? "a message" : `message ${sequenceOf(key)} in ${JSON.stringify(queue)}`;
  }

  #report(problem: string): void {
    this.#onDamage(new Damage(problem));
  }
}

/** A full outer join of sorted tables: each key, with its value in each table. */
function* join(tables: readonly Iterator<Row, undefined>[]): Iterable<[Buffer, (Buffer | undefined)[]]> {
  for (let heads = tables.map((rows) => rows.next().value); ; ) {
    let key: Buffer | undefined;
    for (const head of heads) if (head && (key === undefined || head.key.compare(key) < 0)) key = head.key;
    if (key === undefined) return;
    const values = heads.map((head) => (head && (head.key === key || head.key.equals(key)) ? head.value : undefined));
    yield [key, values];
    heads = tables.map((rows, index) => (values[index] ? rows.next().value : heads[index]));
  }
}

function succeeds(action: () => unknown): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

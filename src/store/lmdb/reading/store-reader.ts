import { newerFormat } from "../../data-folder-error.ts";
import { decodeEntry, decodeNote, decodeQueue, ENTRY_KEY_BYTES, FORMAT_VERSION, sequenceOf } from "../../layouts.ts";
import type { Change, StoredQueue } from "../../store.ts";
import { contentOf, FORMAT_KEY, isIntact } from "../records.ts";
import { Damage, FatalDamage, type OnDamage } from "./damage.ts";
import { FreePages } from "./free-pages.ts";
import { TREE_BYTES, type Tree, treeAt } from "./header.ts";
import type { Pages } from "./pages.ts";
import { type IsWanted, type Pair, TreeWalk } from "./tree-walk.ts";

type Name = "meta" | "notes" | "queues" | "entries" | "messages";

/** For a message whose body is intact and whose entry is not. The body still has its own header. */
const DEFAULT_ENTRY = {
  priority: 4,
  expiresAtMs: Infinity,
  deliveryCount: 1,
  availableAtMs: 0,
  groupId: undefined,
  peerHeader: undefined,
};

/** Reads a store once, without LMDB, and checks all that it reads. Nothing in the file can crash it. */
export class StoreReader {
  readonly folder: string;
  readonly queues = new Map<number, StoredQueue>();
  readonly #pages: Pages;
  readonly #onDamage: OnDamage;
  readonly #freePages: FreePages;
  readonly #trees = new Map<string, Tree>();

  constructor(folder: string, pages: Pages, onDamage: OnDamage) {
    this.folder = folder;
    this.#pages = pages;
    this.#onDamage = onDamage;
    for (const { key, value } of new TreeWalk(pages, requirePlainTree(pages.header.main), {
      onDamage: throwFatalDamage,
      isMain: true,
    })) {
      if (value.length === TREE_BYTES) this.#trees.set(key.toString().replace(/\0$/, ""), treeAt(value, 0));
    }
    this.#checkFormat();
    this.#freePages = new FreePages(pages, onDamage);
    for (const queue of this.#decoded("queues", "a queue", decodeQueue)) this.queues.set(queue.id, queue);
  }

  get messageCount(): number {
    return this.#tree("entries").recordCount;
  }

  get lacksPages(): boolean {
    return this.#freePages.unaccountedFor > 0;
  }

  /** Call this or `changes`, not both: each tree can be walked only once. */
  notes(): Iterable<[string, string]> {
    return this.#decoded("notes", "a note", (_, record) => decodeNote(record));
  }

  /** Call this or `changes`, not both: each tree can be walked only once. */
  countMessages(isCounted: (queue: string) => boolean): number {
    const ids = new Set([...this.queues.values()].filter(({ name }) => isCounted(name)).map(({ id }) => id));
    let count = 0;
    for (const { key } of this.#intact("entries")) if (ids.has(key.readUInt32BE())) count++;
    return count;
  }

  /** The changes that would copy all intact records to an empty store, leaving out the bodies that are not wanted. */
  *changes(isWanted?: IsWanted): Iterable<Change> {
    for (const queue of this.queues.values()) yield { kind: "save-queue", queue };
    for (const [key, value] of this.notes()) yield { kind: "note", key, value };
    for (const [key, entry, body] of join(this.#intact("entries"), this.#intact("messages", isWanted))) {
      const queueId = key.readUInt32BE();
      if (!this.queues.has(queueId)) yield this.#placeholderQueueFor(queueId);
      if (body !== undefined) yield this.#addition(key, entry, contentOf(body));
      else if (isWanted === undefined) this.#report(`${this.#nameOf(key)} has lost its body`);
    }
    const bodyCount = this.#tree("messages").recordCount + (this.#trees.get("references")?.recordCount ?? 0);
    if (bodyCount !== this.messageCount) this.#report(`it has ${this.messageCount} entries and ${bodyCount} bodies`);
    this.#freePages.checkUnused();
  }

  #checkFormat(): void {
    const meta = [...new TreeWalk(this.#pages, this.#tree("meta"), { onDamage: throwFatalDamage })];
    const version = Number(meta.find(({ key }) => key.toString() === FORMAT_KEY)?.value.toString());
    if (version > FORMAT_VERSION) throw newerFormat(this.folder, version, FORMAT_VERSION);
    if (!(version >= 1)) throw new FatalDamage("it does not tell its format");
  }

  #tree(name: Name): Tree {
    const tree = this.#trees.get(name);
    if (tree === undefined) throw new FatalDamage(`it has no database "${name}"`);
    return requirePlainTree(tree);
  }

  *#decoded<Record>(name: Name, what: string, decode: (key: Buffer, record: Buffer) => Record): Iterable<Record> {
    for (const { key, value } of new TreeWalk(this.#pages, this.#tree(name), { onDamage: this.#onDamage })) {
      const record = isIntact(key, value) ? attempt(() => decode(key, contentOf(value))) : undefined;
      if (record === undefined) this.#report(`the record of ${what} is wrong`);
      else yield record;
    }
  }

  *#intact(name: "entries" | "messages", isWanted?: IsWanted): Generator<Pair, undefined> {
    for (const pair of new TreeWalk(this.#pages, this.#tree(name), { onDamage: this.#onDamage, isWanted })) {
      if (pair.key.length === ENTRY_KEY_BYTES && isIntact(pair.key, pair.value)) yield pair;
      else this.#report(`the ${name === "entries" ? "entry" : "body"} of ${this.#nameOf(pair.key)} fails its checksum`);
    }
  }

  #placeholderQueueFor(id: number): Change {
    this.#report(`it has messages of queue ${id}, but no such queue`);
    const queue = { id, name: `salvaged.${id}`, deliveryHorizon: 0 };
    this.queues.set(id, queue);
    return { kind: "save-queue", queue };
  }

  #addition(key: Buffer, record: Buffer | undefined, message: Buffer): Change {
    let entry = record && attempt(() => decodeEntry(key, contentOf(record)));
    if (entry === undefined) this.#report(`${this.#nameOf(key)} has lost its entry`);
    entry ??= { ...DEFAULT_ENTRY, sequence: sequenceOf(key), sizeBytes: message.length };
    return { kind: "add", queueId: key.readUInt32BE(), entry, message };
  }

  #nameOf(key: Buffer): string {
    const queue = key.length === ENTRY_KEY_BYTES ? this.queues.get(key.readUInt32BE()) : undefined;
    return queue === undefined ? "a message" : `message ${sequenceOf(key)} in ${JSON.stringify(queue.name)}`;
  }

  #report(problem: string): void {
    this.#onDamage(new Damage(problem));
  }
}

/** A full outer join of two sorted sequences: each key, with its value on either side. */
function* join(
  left: Iterator<Pair, undefined>,
  right: Iterator<Pair, undefined>,
): Iterable<[Buffer, Buffer | undefined, Buffer | undefined]> {
  let [one, other] = [left.next().value, right.next().value];
  for (let any = one ?? other; any !== undefined; any = one ?? other) {
    const key = other === undefined || any.key.compare(other.key) <= 0 ? any.key : other.key;
    const inLeft = one?.key === key;
    const inRight = other?.key.equals(key);
    yield [key, inLeft ? one?.value : undefined, inRight ? other?.value : undefined];
    if (inLeft) one = left.next().value;
    if (inRight) other = right.next().value;
  }
}

function requirePlainTree(tree: Tree): Tree {
  if (tree.flags !== 0) throw new FatalDamage("it has a database of another kind");
  return tree;
}

function throwFatalDamage({ message }: Damage): never {
  throw new FatalDamage(message);
}

function attempt<Result>(decode: () => Result): Result | undefined {
  try {
    return decode();
  } catch {
    return undefined;
  }
}

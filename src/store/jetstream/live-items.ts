import { textFootprint } from "../../base/retained.ts";
import type { Contents } from "../contents/contents.ts";
import { changeBytes, type LogChange } from "../log/changes.ts";
import type { StoredEntry, StoreTotals } from "../store.ts";

type ChangeOf<Kind> = Extract<LogChange, { kind: Kind }>;

/** A note, a queue, a shared body or a message, as the single change that would recreate it. */
export type Item = ChangeOf<"note" | "save-queue" | "add-body" | "add" | "add-shared">;

/** A text for a note or a queue, the id of a shared body, or the place of a message. */
export type ItemKey = string | number | readonly [queueId: number, sequence: number];

/** A point between two records: the sequence of the next, and the total size of the records applied before it. */
export interface LogOffset {
  readonly sequence: number;
  readonly offsetBytes: number;
}

/** Where a commit begins, and of how many items it is the last to have written them whole. */
export interface Origin extends LogOffset {
  itemCount: number;
}

interface QueueItems {
  /** By sequence, oldest origin first. */
  readonly origins: Map<number, Origin>;
  sizeBytes: number;
  entryTextBytes: number;
}

interface OtherItem {
  readonly origin: Origin;
  readonly sizeBytes: number;
  /** Undefined for a shared body, which is read from the contents. */
  readonly change: ChangeOf<"note" | "save-queue"> | undefined;
}

// Upper bounds for V8, whose maps take 28 bytes for each slot and shrink at a quarter full. `bench:scale` checks them.
const MAP_ENTRY_BYTES = 112;
const ORIGIN_BYTES = 80;
const QUEUE_ITEMS_BYTES = 400;
const BODY_ITEM_BYTES = MAP_ENTRY_BYTES + 64;
const TEXT_ITEM_BYTES = 400;

/** Which commit each item of `Contents` needs the log to keep, and the items' sizes. A message takes one map entry. */
export class LiveItems {
  readonly #contents: Contents;
  readonly #messages = new Map<number, QueueItems>();
  /** Oldest origin first. */
  readonly #others = new Map<string | number, OtherItem>();
  readonly #totals = { messages: 0, entryTextBytes: 0 };
  #sizeBytes = 0;
  #originCount = 0;
  #othersMemoryBytes = 0;

  constructor(contents: Contents) {
    this.#contents = contents;
  }

  /** What the items would take in a log. */
  get sizeBytes(): number {
    return this.#sizeBytes;
  }

  get memoryBytes(): number {
    const messagesBytes = this.#totals.messages * MAP_ENTRY_BYTES + this.#messages.size * QUEUE_ITEMS_BYTES;
    return messagesBytes + this.#originCount * ORIGIN_BYTES + this.#othersMemoryBytes;
  }

  get totals(): Pick<StoreTotals, "messages" | "entryTextBytes"> {
    return this.#totals;
  }

  /** The first commit that the log must keep. */
  get oldestOrigin(): Readonly<Origin> | undefined {
    return oldestOf(this.#cursors());
  }

  /** Messages come last, after the queues and bodies that they need. Items may be removed meanwhile. */
  *keys(): Iterable<ItemKey> {
    yield* this.#others.keys();
    for (const [queueId, { origins }] of this.#messages)
      for (const sequence of origins.keys()) yield [queueId, sequence];
  }

  *oldestFirst(): Iterable<Item> {
    const cursors = this.#cursors();
    for (let origin = oldestOf(cursors); origin !== undefined; origin = oldestOf(cursors)) {
      for (const cursor of cursors) {
        for (; cursor.head?.[1] === origin; cursor.head = cursor.rest.next().value)
          yield this.get(cursor.head[0]) as Item;
      }
    }
  }

  has(key: ItemKey): boolean {
    return typeof key === "object" ? (this.#messages.get(key[0])?.origins.has(key[1]) ?? false) : this.#others.has(key);
  }

  get(key: ItemKey): Item | undefined {
    if (!this.has(key)) return undefined;
    if (typeof key === "object") return this.#contents.additionOf(...key);
    if (typeof key === "string") return this.#others.get(key)?.change;
    return { kind: "add-body", bodyId: key, message: this.#contents.body(key) as Buffer };
  }

  /** Call just before the change is applied to the contents. */
  onChange(change: LogChange, origin: Origin): void {
    switch (change.kind) {
      case "note":
        if (change.value === "") this.#deleteOther(`note ${change.key}`);
        else this.#putOther(`note ${change.key}`, { origin, sizeBytes: changeBytes(change), change });
        break;
      case "save-queue":
        this.#putOther(`queue ${change.queue.id}`, { origin, sizeBytes: changeBytes(change), change });
        break;
      case "add-body":
        this.#putOther(change.bodyId, { origin, sizeBytes: changeBytes(change), change: undefined });
        break;
      case "remove-queue":
        this.#deleteOther(`queue ${change.queueId}`);
        this.#deleteMessagesOf(change.queueId);
        break;
      case "add":
      case "add-shared":
        this.#putMessage(change, origin);
        break;
      case "update":
        this.#updateMessage(change.queueId, change.entry);
        break;
      case "remove":
        this.#deleteMessage(change.queueId, change.sequence);
        break;
    }
  }

  onBodyDropped(bodyId: number): void {
    this.#deleteOther(bodyId);
  }

  #putMessage(change: ChangeOf<"add" | "add-shared">, origin: Origin): void {
    const { queueId, entry } = change;
    this.#deleteMessage(queueId, entry.sequence);
    let queue = this.#messages.get(queueId);
    if (queue === undefined) {
      queue = { origins: new Map(), sizeBytes: 0, entryTextBytes: 0 };
      this.#messages.set(queueId, queue);
    }
    queue.origins.set(entry.sequence, origin);
    this.#countOrigin(origin, 1);
    this.#countMessage(queue, change, 1);
  }

  /** Leaves the origin as it is, because an update does not write the message. */
  #updateMessage(queueId: number, entry: StoredEntry): void {
    const queue = this.#messages.get(queueId);
    if (!queue?.origins.has(entry.sequence)) return;
    const former = this.#contents.additionOf(queueId, entry.sequence);
    this.#countMessage(queue, former, -1);
    this.#countMessage(queue, { ...former, entry }, 1);
  }

  #deleteMessage(queueId: number, sequence: number): void {
    const queue = this.#messages.get(queueId);
    const origin = queue?.origins.get(sequence);
    if (queue === undefined || origin === undefined) return;
    this.#countMessage(queue, this.#contents.additionOf(queueId, sequence), -1);
    this.#countOrigin(origin, -1);
    queue.origins.delete(sequence);
    if (queue.origins.size === 0) this.#messages.delete(queueId);
  }

  #deleteMessagesOf(queueId: number): void {
    const queue = this.#messages.get(queueId);
    if (queue === undefined) return;
    for (const origin of queue.origins.values()) this.#countOrigin(origin, -1);
    this.#sizeBytes -= queue.sizeBytes;
    this.#totals.messages -= queue.origins.size;
    this.#totals.entryTextBytes -= queue.entryTextBytes;
    queue.origins.clear();
    this.#messages.delete(queueId);
  }

  #countMessage(queue: QueueItems, change: ChangeOf<"add" | "add-shared">, sign: 1 | -1): void {
    const sizeBytes = sign * changeBytes(change);
    const textBytes = sign * (textFootprint(change.entry.groupId) + textFootprint(change.entry.peerHeader));
    queue.sizeBytes += sizeBytes;
    queue.entryTextBytes += textBytes;
    this.#sizeBytes += sizeBytes;
    this.#totals.entryTextBytes += textBytes;
    this.#totals.messages += sign;
  }

  #putOther(key: string | number, item: OtherItem): void {
    this.#deleteOther(key);
    this.#others.set(key, item);
    this.#countOther(item, 1);
  }

  #deleteOther(key: string | number): void {
    const item = this.#others.get(key);
    if (item === undefined) return;
    this.#others.delete(key);
    this.#countOther(item, -1);
  }

  #countOther({ origin, sizeBytes, change }: OtherItem, sign: 1 | -1): void {
    this.#countOrigin(origin, sign);
    this.#sizeBytes += sign * sizeBytes;
    // A note's key is held twice, at up to two bytes a character.
    this.#othersMemoryBytes += sign * (change ? TEXT_ITEM_BYTES + 4 * sizeBytes : BODY_ITEM_BYTES);
  }

  #countOrigin(origin: Origin, sign: 1 | -1): void {
    if (origin.itemCount === 0) this.#originCount++;
    origin.itemCount += sign;
    if (origin.itemCount === 0) this.#originCount--;
  }

  #cursors(): Cursor[] {
    const queues = Array.from(this.#messages, ([queueId, { origins }]) => messagesIn(queueId, origins));
    return [othersIn(this.#others), ...queues].map((rest) => ({ head: rest.next().value, rest }));
  }
}

type Placed = readonly [ItemKey, Origin];

/** A position in items that are sorted by origin. */
interface Cursor {
  head: Placed | undefined;
  readonly rest: Iterator<Placed, undefined>;
}

function* othersIn(others: Map<string | number, OtherItem>): Iterator<Placed, undefined> {
  for (const [key, { origin }] of others) yield [key, origin];
}

function* messagesIn(queueId: number, origins: Map<number, Origin>): Iterator<Placed, undefined> {
  for (const [sequence, origin] of origins) yield [[queueId, sequence], origin];
}

function oldestOf(cursors: readonly Cursor[]): Origin | undefined {
  let oldest: Origin | undefined;
  for (const { head } of cursors) if (head && head[1].sequence < (oldest?.sequence ?? Infinity)) oldest = head[1];
  return oldest;
}

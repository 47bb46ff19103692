import type { Clock } from "../../src/base/clock.ts";
import type { Change, Store, StoredEntry, StoredQueue } from "../../src/store/store.ts";

/** A store that lasts as long as the object does. Closing keeps its contents, so a new engine can start on it. */
export class MemoryStore implements Store {
  readonly #clock: Clock;
  readonly #notes = new Map<string, string>();
  readonly #queues = new Map<number, StoredQueue>();
  readonly #contents = new Map<number, QueueContents>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  queues(): Iterable<StoredQueue> {
    return [...this.#queues.values()].sort((a, b) => a.id - b.id);
  }

  notes() {
    return [...this.#notes];
  }

  entries(queueId: number): Iterable<StoredEntry> {
    return [...this.#contentsOf(queueId).entries.values()].sort((a, b) => a.sequence - b.sequence);
  }

  message(queueId: number, sequence: number): Buffer | undefined {
    const message = this.#contentsOf(queueId).messages.get(sequence);
    return message && Buffer.from(message);
  }

  commit(changes: readonly Change[], done: (error?: Error) => void): void {
    const copies = changes.map(copyOf);
    this.pace(() => {
      for (const change of copies) this.#apply(change);
    }, done);
  }

  async close(): Promise<void> {}

  /** Decides when a commit lands, and when it is acknowledged. */
  protected pace(land: () => void, acknowledge: () => void): void {
    this.#clock.atEndOfTurn(() => {
      land();
      acknowledge();
    });
  }

  #apply(change: Change): void {
    if (change.kind === "note") {
      this.#notes.set(change.key, change.value);
      return;
    }
    if (change.kind === "save-queue") {
      this.#queues.set(change.queue.id, change.queue);
      return;
    }
    if (change.kind === "remove-queue") {
      this.#queues.delete(change.queueId);
      return;
    }
    const { entries, messages } = this.#contentsOf(change.queueId);
    if (change.kind === "remove") {
      entries.delete(change.sequence);
      messages.delete(change.sequence);
      return;
    }
    entries.set(change.entry.sequence, change.entry);
    if (change.kind === "add") messages.set(change.entry.sequence, change.message);
  }

  #contentsOf(queueId: number): QueueContents {
    const contents = this.#contents.get(queueId) ?? { entries: new Map(), messages: new Map() };
    this.#contents.set(queueId, contents);
    return contents;
  }
}

interface QueueContents {
  readonly entries: Map<number, StoredEntry>;
  readonly messages: Map<number, Uint8Array>;
}

// A caller may pass its live objects. Like a disk, the store keeps only what they said at the time of the commit.
function copyOf(change: Change): Change {
  switch (change.kind) {
    case "save-queue":
      return { ...change, queue: { ...change.queue } };
    case "add":
      return { ...change, entry: copyOfEntry(change.entry), message: Buffer.from(change.message) };
    case "update":
      return { ...change, entry: copyOfEntry(change.entry) };
    case "note":
    case "remove":
    case "remove-queue":
      return change;
  }
}

function copyOfEntry(entry: StoredEntry): StoredEntry {
  const { sequence, priority, sizeBytes, expiresAtMs, deliveryCount, availableAtMs, groupId, label } = entry;
  return { sequence, priority, sizeBytes, expiresAtMs, deliveryCount, availableAtMs, groupId, label };
}

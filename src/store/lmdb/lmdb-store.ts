import { resolve } from "node:path";
import type { Database } from "lmdb";
import { createFolder, explainFailure, syncFolder } from "../data-folder.ts";
import {
  decodeEntry,
  decodeNote,
  decodeQueue,
  encodeEntry,
  encodeNote,
  encodeQueue,
  entryKey,
  MAX_SEQUENCE,
  queueKey,
} from "../layouts.ts";
import type { Change, Store, StoredEntry, StoredQueue } from "../store.ts";
import { type Databases, openDatabases } from "./databases.ts";
import { type FolderLock, lockFolder } from "./folder-lock.ts";
import { noteKey } from "./records.ts";

/** Opens the store in a folder, creating both if need be, and keeps other brokers out. Fails with a `DataFolderError`. */
export async function openLmdbStore(folder: string): Promise<Store> {
  const path = resolve(folder);
  let lock: FolderLock | undefined;
  let databases: Databases | undefined;
  try {
    await createFolder(path);
    lock = await lockFolder(path);
    databases = await openDatabases(path);
    await syncFolder(path);
    return new LmdbStore(databases, lock);
  } catch (error) {
    await databases?.root.close();
    await lock?.release();
    throw explainFailure(path, error as Error);
  }
}

/** A put or, without a value, a delete. */
interface Write {
  readonly database: Database<Uint8Array, Buffer>;
  readonly key: Buffer;
  readonly value: Uint8Array | undefined;
}

class LmdbStore implements Store {
  readonly #databases: Databases;
  readonly #lock: FolderLock;
  #closed: Promise<void> | undefined;

  constructor(databases: Databases, lock: FolderLock) {
    this.#databases = databases;
    this.#lock = lock;
  }

  queues(): Iterable<StoredQueue> {
    return this.#databases.queues.getRange().map(({ key, value }) => decodeQueue(key, value));
  }

  notes(): Iterable<readonly [string, string]> {
    return this.#databases.notes.getRange().map(({ value }) => decodeNote(value));
  }

  entries(queueId: number): Iterable<StoredEntry> {
    return this.#databases.entries
      .getRange({ start: entryKey(queueId, 0), end: entryKey(queueId, MAX_SEQUENCE), inclusiveEnd: true })
      .map(({ key, value }) => decodeEntry(key, value));
  }

  message(queueId: number, sequence: number): Buffer | undefined {
    return this.#databases.messages.getBinary(entryKey(queueId, sequence));
  }

  commit(changes: readonly Change[], done: (error?: Error) => void): void {
    this.#write(changes).then(() => done(), done);
  }

  close(): Promise<void> {
    // LMDB lets a commit that is under way finish first.
    this.#closed ??= this.#databases.root.close().finally(() => this.#lock.release());
    return this.#closed;
  }

  async #write(changes: readonly Change[]): Promise<void> {
    if (this.#closed) throw new Error("The store is closed");
    // A batch that throws halfway still commits its first half, so whatever can throw comes before it.
    const writes = this.#encode(changes);
    await this.#databases.root
      .batch(() => {
        // Within a batch these only append an instruction for the writer thread; they make no promise of their own.
        for (const { database, key, value } of writes) {
          if (value === undefined) database.remove(key);
          else database.put(key, value);
        }
      })
      .catch(throwCause);
  }

  #encode(changes: readonly Change[]): Write[] {
    const { notes, queues, entries, messages } = this.#databases;
    const writes: Write[] = [];
    for (const change of changes) {
      if (change.kind === "note") {
        writes.push({ database: notes, key: noteKey(change.key), value: encodeNote(change.key, change.value) });
      } else if (change.kind === "save-queue") {
        writes.push({ database: queues, key: queueKey(change.queue.id), value: encodeQueue(change.queue) });
      } else if (change.kind === "remove-queue") {
        writes.push({ database: queues, key: queueKey(change.queueId), value: undefined });
      } else if (change.kind === "remove") {
        const key = entryKey(change.queueId, change.sequence);
        writes.push({ database: entries, key, value: undefined }, { database: messages, key, value: undefined });
      } else {
        const key = entryKey(change.queueId, change.entry.sequence);
        writes.push({ database: entries, key, value: encodeEntry(change.entry) });
        if (change.kind === "add") writes.push({ database: messages, key, value: change.message });
      }
    }
    return writes;
  }
}

/**
 * A failed batch says only that it failed. Its cause is in a second promise, which ends the process unless it is
 * handled. That one has been rejected by now or never will be, hence the race.
 */
async function throwCause(failure: Error & { commitError?: Promise<never> }): Promise<never> {
  throw await Promise.race([failure.commitError ?? failure, failure]);
}

import { readFileSync, writeFileSync } from "node:fs";
import { open } from "lmdb";
import { openLocalStore } from "../../src/store/local/open.ts";
import { copyStore } from "../../src/store/snapshots/copy.ts";
import type { Snapshot } from "../../src/store/snapshots/snapshot.ts";
import type { Store } from "../../src/store/store.ts";
import { add, commit, openStore, remove, saveQueue, scratchFolder, sequences, storeFile } from "./support.ts";

const CHECKPOINT_EACH_COMMIT = 1;

export const bodyOf = (sequence: number, sizeBytes = 100) => `<message ${sequence}>`.padEnd(sizeBytes, ".");

/** A closed store with branches, large values, a shared body and free pages. */
export async function usedStore() {
  const folder = scratchFolder();
  const store = await openLocalStore(folder, CHECKPOINT_EACH_COMMIT);
  const sizeOf = (at: number) => (at === 107 ? 17_000 : at % 50 === 7 ? 9000 : 100);
  const adds = Array.from({ length: 150 }, (_, at) => add(1, at + 1, bodyOf(at + 1, sizeOf(at))));
  await commit(store, [saveQueue(1), saveQueue(2, "käse"), { kind: "note", key: "identity", value: "me" }, ...adds]);
  await commit(store, [remove(1, 8), add(2, 1, "cheddar")]);
  await commit(store, [remove(1, 100), add(2, 2, "brie")]);
  const contents = contentsOf(store);
  await store.close();
  return { folder, contents };
}

export function contentsOf(store: Store) {
  const queues = Array.from(store.queues(), (queue) => ({
    queue,
    messages: Array.from(store.entries(queue.id), (entry) => [
      entry,
      store.message(queue.id, entry.sequence)?.toString("base64"),
    ]),
  }));
  return { queues, notes: [...store.notes()].sort() };
}

/** What a backup would copy of a snapshot: the bodies of queue 1. */
export async function bodiesIn(snapshot: Snapshot) {
  const folder = scratchFolder();
  await copyStore(snapshot, folder);
  const store = await openStore(folder);
  return sequences(store, 1).map((sequence) => String(store.message(1, sequence)));
}

export function alter(folder: string, change: (bytes: Buffer) => Buffer | string) {
  writeFileSync(storeFile(folder), change(readFileSync(storeFile(folder))));
}

/** Changes a byte of each copy of the text, since earlier transactions may have left some. */
export function scribbleOn(folder: string, text: string) {
  alter(folder, (bytes) => {
    for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text)) bytes[at] ^= 1;
    return bytes;
  });
}

/** Writes past the store's own code. Without a value, it deletes. */
export async function writeRaw(folder: string, name: string, key: Buffer, value?: Buffer) {
  const root = open({ path: storeFile(folder), overlappingSync: false });
  const database = root.openDB({ name, encoding: "binary", keyEncoding: "binary" });
  await (value === undefined ? database.remove(key) : database.put(key, value));
  await root.close();
}

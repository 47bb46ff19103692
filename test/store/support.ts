import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { DataFolderError } from "../../src/store/data-folder-error.ts";
import { openLocalStore } from "../../src/store/local/open.ts";
import type { Change, Store, StoredEntry } from "../../src/store/store.ts";

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "homeward-store-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function openStore(folder = scratchFolder()) {
  const store = await openLocalStore(folder);
  onTestFinished(() => store.close());
  return store;
}

export const storeFile = (folder: string) => join(folder, "homeward.mdb");

/** Why the store in a folder cannot be opened. */
export async function refusal(folder: string) {
  const error = await openStore(folder).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(DataFolderError);
  return error.message.replace(folder, "FOLDER");
}

export function saveQueue(id: number, name = "orders"): Change {
  return { kind: "save-queue", queue: { id, name, deliveryHorizon: 0 } };
}

export function commit(store: Store, changes: Change[]) {
  return new Promise<void>((resolve, reject) => store.commit(changes, (error) => (error ? reject(error) : resolve())));
}

export function entry(sequence: number, fields: Partial<StoredEntry> = {}): StoredEntry {
  return {
    sequence,
    priority: 4,
    sizeBytes: 3,
    expiresAtMs: Infinity,
    deliveryCount: 0,
    availableAtMs: 0,
    groupId: undefined,
    peerHeader: undefined,
    ...fields,
  };
}

export function add(queueId: number, sequence: number, message: string | Uint8Array = "tea"): Change {
  const bytes = typeof message === "string" ? Buffer.from(message) : message;
  return { kind: "add", queueId, entry: entry(sequence, { sizeBytes: bytes.length }), message: bytes };
}

export function remove(queueId: number, sequence: number): Change {
  return { kind: "remove", queueId, sequence };
}

export function sequences(store: Store, queueId: number) {
  return Array.from(store.entries(queueId), (stored) => stored.sequence);
}

/** Whole numbers below a bound, the same for the same seed. */
export function dice(seed: number) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  return (bound: number) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % bound;
  };
}

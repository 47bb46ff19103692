import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openLmdbStore } from "../../src/store/lmdb/lmdb-store.ts";
import type { Change, Store, StoredEntry } from "../../src/store/store.ts";

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "homeward-store-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function openStore(folder = scratchFolder()) {
  const store = await openLmdbStore(folder);
  onTestFinished(() => store.close());
  return store;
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
    label: undefined,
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

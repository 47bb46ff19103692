import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Database, RootDatabase } from "lmdb";
import type { TableName } from "../contents/tables.ts";
import { STORE_FILE, syncFolder } from "../data-folder.ts";
import { FORMAT_VERSION } from "../layouts.ts";
import { openEnvironment } from "./environment.ts";
import { FORMAT_KEY } from "./records.ts";

export interface Databases extends Readonly<Record<TableName, Database<Buffer, Buffer>>> {
  readonly root: RootDatabase;
  readonly meta: Database<string>;
}

/**
 * Whether LMDB refuses all transactions, as it does after a failed header write. lmdb-js then never answers a batch.
 */
export function refusesTransactions({ root, meta }: Databases): boolean {
  try {
    root.resetReadTxn();
    meta.get(FORMAT_KEY);
    return false;
  } catch {
    return true;
  }
}

/** Opens a store that has been checked. */
export function openDatabases(folder: string): Promise<Databases> {
  return openFile(join(folder, STORE_FILE));
}

/**
 * Creates the file under a temporary name and renames it, so a crash leaves no partial store and an empty file is
 * damage.
 */
export async function createDatabases(folder: string, fill?: (databases: Databases) => Promise<void>): Promise<void> {
  const temporaryPath = join(folder, `${STORE_FILE}.new`);
  await rm(temporaryPath, { force: true });
  const databases = await openFile(temporaryPath);
  try {
    databases.meta.putSync(FORMAT_KEY, String(FORMAT_VERSION));
    await fill?.(databases);
  } finally {
    await databases.root.close();
  }
  await rm(`${temporaryPath}-lock`);
  await rename(temporaryPath, join(folder, STORE_FILE));
  await syncFolder(folder);
}

async function openFile(path: string): Promise<Databases> {
  // The journal batches commits already. lmdb-js's own batching has a promise that nobody can catch when a write fails.
  const root = openEnvironment(path, { eventTurnBatching: false });
  try {
    return databasesIn(root);
  } catch (error) {
    await root.close();
    throw error;
  }
}

/** Creates those that are missing. */
export function databasesIn(root: RootDatabase): Databases {
  const binary = { encoding: "binary", keyEncoding: "binary" } as const;
  return root.transactionSync(() => ({
    root,
    meta: root.openDB<string>({ name: "meta", encoding: "string" }),
    notes: root.openDB({ name: "notes", ...binary }),
    queues: root.openDB({ name: "queues", ...binary }),
    entries: root.openDB({ name: "entries", ...binary }),
    messages: root.openDB({ name: "messages", ...binary }),
    references: root.openDB({ name: "references", ...binary }),
    bodies: root.openDB({ name: "bodies", ...binary }),
  }));
}

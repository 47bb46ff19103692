import { endianness } from "node:os";
import { resolve } from "node:path";
import { Contents } from "../contents/contents.ts";
import { createFolder, explainFailure, LOG_FILE, makePrivate } from "../data-folder.ts";
import { DataFolderError } from "../data-folder-error.ts";
import { createDatabases, openDatabases } from "../lmdb/databases.ts";
import { lockFolder } from "../lmdb/folder-lock.ts";
import { LmdbTables } from "../lmdb/lmdb-tables.ts";
import { explainDamage } from "../lmdb/reading/damage.ts";
import { hasStore } from "../snapshots/snapshots.ts";
import { checkAtStartUp } from "../snapshots/start-up-check.ts";
import type { Store } from "../store.ts";
import { logNonceIn } from "./checkpoints.ts";
import { FileLog } from "./file-log.ts";
import { LOCK_FILES, LocalStore, MAX_CHECKPOINT_BYTES } from "./local-store.ts";

/**
 * Opens the store in a folder, creating both if need be, and keeps other brokers out. Fails with a `DataFolderError`.
 * Recent commits take about `checkpointBytes` of memory at most.
 */
export async function openLocalStore(given: string, checkpointBytes = MAX_CHECKPOINT_BYTES): Promise<Store> {
  const folder = resolve(given);
  const cleanups: (() => Promise<void>)[] = [];
  const release = async (): Promise<void> => {
    for (const cleanup of cleanups.toReversed()) await cleanup();
  };
  try {
    checkMachine(folder);
    await createFolder(folder);
    const lock = await lockFolder(folder);
    cleanups.push(() => lock.release());
    for (const name of [...LOCK_FILES, LOG_FILE]) await makePrivate(folder, name);
    if (hasStore(folder)) checkAtStartUp(folder);
    else await createDatabases(folder);
    const databases = await openDatabases(folder);
    cleanups.push(() => databases.root.close());
    const contents = new Contents(new LmdbTables(databases));
    const log = await FileLog.open(folder, logNonceIn(databases), (commit) => contents.apply(commit));
    cleanups.push(() => log.close());
    contents.dropUnusedBodies();
    return new LocalStore({ folder, databases, contents, log, checkpointBytes, release });
  } catch (error) {
    await release();
    throw explainFailure(folder, explainDamage(folder, error) as Error);
  }
}

/** LMDB's file layout depends on word size and byte order, and the start-up check reads only one layout. */
function checkMachine(folder: string): void {
  if (process.arch.endsWith("64") && endianness() === "LE") return;
  throw new DataFolderError(folder, "needs a 64-bit, little-endian Node", "install one, or use --memory or --nats");
}

import { existsSync, truncateSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import type { RootDatabase } from "lmdb";
import { DataFolderError } from "../data-folder-error.ts";
import { openEnvironment } from "./environment.ts";

export const LOCK_FILE = "owner.mdb";
const MDB_INVALID = -30793;

export interface FolderLock {
  release(): Promise<void>;
}

// POSIX drops a process's lock when it closes any descriptor of the file, so an owner must not reopen its own lock
// file.
const foldersOwnedHere = new Set<string>();

/** Makes the caller the only user of a folder, until it releases the lock or its process ends. */
export async function lockFolder(folder: string): Promise<FolderLock> {
  const identity = await identityOf(folder);
  if (foldersOwnedHere.has(identity)) throw inUse(folder, process.pid);
  foldersOwnedHere.add(identity);
  try {
    const lock = await lockOutOtherProcesses(folder);
    return {
      async release(): Promise<void> {
        await lock.release();
        foldersOwnedHere.delete(identity);
      },
    };
  } catch (error) {
    foldersOwnedHere.delete(identity);
    throw error;
  }
}

/** The id, within its own container, of another process that has locked the folder. Undefined if that is unknown. */
export async function otherOwnerOf(folder: string): Promise<number | undefined> {
  const hasLock = [LOCK_FILE, `${LOCK_FILE}-lock`].every((name) => existsSync(join(folder, name)));
  if (!hasLock || foldersOwnedHere.has(await identityOf(folder))) return undefined;
  let database: RootDatabase | undefined;
  try {
    database = openEnvironment(join(folder, LOCK_FILE));
    return liveReader(database);
  } catch {
    return undefined;
  } finally {
    await database?.close();
  }
}

async function identityOf(folder: string): Promise<string> {
  const { dev, ino } = await stat(folder, { bigint: true });
  return `${dev}:${ino}`;
}

/**
 * Node has no file locks, but LMDB takes one for each process that reads, and the kernel drops it however that process
 * ends. So the owner is whoever reads an empty database in the folder. It is a file of its own because, in the store, a
 * read that never finishes would stop freed pages from being reused.
 */
async function lockOutOtherProcesses(folder: string): Promise<FolderLock> {
  const database = openLockFile(folder);
  try {
    // LMDB admits one writer at a time across processes, which makes looking and claiming a single step.
    const claim = database.transactionSync(() => {
      const owner = liveReader(database);
      if (owner !== undefined) throw inUse(folder, owner);
      return database.useReadTransaction();
    });
    return {
      release(): Promise<void> {
        claim.done();
        return database.close();
      },
    };
  } catch (error) {
    await database.close();
    throw error;
  }
}

function openLockFile(folder: string): RootDatabase {
  const path = join(folder, LOCK_FILE);
  try {
    return openEnvironment(path);
  } catch (cause) {
    if ((cause as { code?: unknown }).code !== MDB_INVALID) throw cause;
    // LMDB does not sync a new file, so a power cut can tear it. It holds no data, and LMDB sets up an empty one anew.
    truncateSync(path);
    return openEnvironment(path);
  }
}

function liveReader(database: RootDatabase): number | undefined {
  database.readerCheck();
  // Below a heading, each line starts with a process id.
  const firstReader = /^ *(\d+) /m.exec(database.readerList());
  return firstReader ? Number(firstReader[1]) : undefined;
}

function inUse(folder: string, processId: number): DataFolderError {
  return new DataFolderError(folder, `is in use by process ${processId}`, "stop that broker or choose another folder");
}

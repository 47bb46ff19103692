import { accessSync, closeSync, constants, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import { explainFailure, STORE_FILE } from "../data-folder.ts";
import { DataFolderError } from "../data-folder-error.ts";
import { openEnvironment } from "../lmdb/environment.ts";
import { otherOwnerOf } from "../lmdb/folder-lock.ts";
import { explainDamage, type OnDamage, throwDamage } from "../lmdb/reading/damage.ts";
import { readHeaders } from "../lmdb/reading/header.ts";
import type { Snapshot } from "./snapshot.ts";
import { StoreFollower } from "./store-follower.ts";

const LOCK_PROBLEMS: Record<string, string> = { ENOENT: "is missing", EROFS: "is on a read-only mount" };

interface Source {
  readonly folder: string;
  readonly follower: StoreFollower;
  /**
   * Why the snapshot's pages could not be protected from reuse by a running broker. Undefined if they are protected.
   */
  readonly unprotectedReason: string | undefined;
}

export function hasStore(folder: string): boolean {
  return existsSync(join(folder, STORE_FILE));
}

/**
 * Reads stores in turn, while brokers may be writing to them. All are as they were at one instant, so a message that is
 * passing between two is in at least one.
 */
export async function readSnapshots<Result>(
  folders: readonly string[],
  read: (snapshot: Snapshot) => Result | Promise<Result>,
  onDamage: OnDamage = throwDamage,
): Promise<Result[]> {
  const cleanups: (() => unknown)[] = [];
  try {
    const sources = await mapFolders(folders, async (folder): Promise<Source> => {
      const file = openSync(join(folder, STORE_FILE), "r");
      cleanups.push(() => closeSync(file));
      const follower = new StoreFollower(folder, file);
      cleanups.push(() => follower.close());
      return { folder, follower, unprotectedReason: await protectPages(folder, file, cleanups) };
    });
    const followers = sources.map(({ follower }) => follower);
    do {
      await mapFolders(folders, (_, index) => followers[index]?.followCheckpoint());
      // A round in which no log has grown shows them all as they were when it began.
      while (followers.map((follower) => follower.followLog()).includes(true));
      // A log is recycled only after a checkpoint, so without one, all that was read of it is valid.
    } while (followers.some((follower) => follower.isBehindCheckpoint));
    return await mapFolders(folders, (_, index) => readSnapshot(sources[index] as Source, read, onDamage));
  } finally {
    for (const cleanup of cleanups.toReversed()) await cleanup();
  }
}

/**
 * Without a read transaction, a snapshot is valid only until the next checkpoint: apparent damage may be a concurrent
 * write.
 */
async function readSnapshot<Result>(
  { folder, follower, unprotectedReason }: Source,
  read: (snapshot: Snapshot) => Result | Promise<Result>,
  onDamage: OnDamage,
): Promise<Result> {
  const checkUnchanged = (): void => {
    if (unprotectedReason === undefined || !follower.isBehindCheckpoint) return;
    const problem = `is being written by a broker that this process cannot ask to keep a snapshot (${unprotectedReason})`;
    const remedy = "run this as the broker's user, in its container and on a writable mount, or stop the broker first";
    throw new DataFolderError(folder, problem, remedy);
  };
  try {
    return await read(
      follower.snapshot((damage) => {
        checkUnchanged();
        onDamage(damage);
      }),
    );
  } finally {
    checkUnchanged();
  }
}

/**
 * Starts a read transaction, so that no writer reuses a page of this or a later snapshot. Returns the reason if it
 * cannot.
 */
async function protectPages(folder: string, file: number, cleanups: (() => unknown)[]): Promise<string | undefined> {
  const path = join(folder, STORE_FILE);
  if (!readHeaders(file).every(Boolean)) return "one of its headers is wrong";
  try {
    // LMDB would go on without a lock file that it cannot write, and say nothing.
    accessSync(`${path}-lock`, constants.W_OK);
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    return `${STORE_FILE}-lock ${LOCK_PROBLEMS[code] ?? "is not writable"}`;
  }
  // Each reader locks the byte at its process id, and lmdb-js crashes if that is taken.
  if ((await otherOwnerOf(folder)) === process.pid)
    return `both have the process id ${process.pid}, in different containers`;
  const root = openEnvironment(path, { readOnly: true });
  cleanups.push(() => root.close());
  const transaction = root.useReadTransaction();
  cleanups.push(() => transaction.done());
  return undefined;
}

async function mapFolders<Result>(
  folders: readonly string[],
  action: (folder: string, index: number) => Result | Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const [index, folder] of folders.entries()) {
    try {
      results.push(await action(folder, index));
    } catch (error) {
      throw explainFailure(folder, explainDamage(folder, error) as Error);
    }
  }
  return results;
}

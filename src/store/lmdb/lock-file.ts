import { existsSync, statfsSync } from "node:fs";
import { dirname } from "node:path";

const MIN_FREE_BYTES = 64 * 1024;

/** LMDB writes its lock file through a map, so making a new one on a full disk would kill the process. */
export function checkRoomForLock(databaseFile: string): void {
  if (existsSync(`${databaseFile}-lock`)) return;
  const { bavail, bsize, blocks } = statfsSync(dirname(databaseFile));
  // Some file systems do not tell their size.
  if (blocks > 0 && bavail * bsize < MIN_FREE_BYTES)
    throw Object.assign(new Error("the disk is full"), { code: "ENOSPC" });
}

import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { open, type RootDatabase, type RootDatabaseOptions } from "lmdb";
import { PRIVATE_MODE } from "../data-folder.ts";
import { freeDiskBytesOf } from "../disk-space.ts";

const MIN_FREE_BYTES = 64 * 1024;

/** Opens an LMDB file and its lock file. Those that it creates are private. */
export function openEnvironment(path: string, options: RootDatabaseOptions = {}): RootDatabase {
  checkRoomForLock(path);
  // By default a commit is reported as soon as it is visible, and synced afterwards.
  const always = { path, noSubdir: true, overlappingSync: false, permissionsMode: PRIVATE_MODE };
  return open({ ...options, ...always });
}

/** LMDB writes its lock file through a map, so making a new one on a full disk would kill the process. */
function checkRoomForLock(path: string): void {
  if (existsSync(`${path}-lock`) || freeDiskBytesOf(dirname(path)) >= MIN_FREE_BYTES) return;
  throw Object.assign(new Error("the disk is full"), { code: "ENOSPC" });
}

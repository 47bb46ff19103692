import { closeSync, existsSync, fsyncSync, openSync } from "node:fs";
import { chmod, mkdir, open, readFile, rename, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { DataFolderError } from "./data-folder-error.ts";
import { errorNameOf } from "./disk-failure.ts";

export const STORE_FILE = "homeward.mdb";
export const LOG_FILE = "homeward.wal";
/** The mode of every file in a data folder. */
export const PRIVATE_MODE = 0o600;

/** Creates the folder, and any missing above it, for this user alone: it will hold other people's messages. */
export async function createFolder(folder: string): Promise<void> {
  const topmostCreated = await mkdir(folder, { recursive: true, mode: 0o700 });
  if (topmostCreated === undefined) return;
  for (let created = folder; created.startsWith(topmostCreated); created = dirname(created)) {
    await syncFolder(dirname(created));
  }
}

/** Syncing a new file saves its contents. Its name survives a power cut only once its folder is synced too. */
export async function syncFolder(folder: string): Promise<void> {
  // Windows cannot sync a folder.
  if (process.platform === "win32") return;
  const handle = await open(folder, "r");
  try {
    await handle.sync();
  } catch (error) {
    if (!isUnsupported(error)) throw error;
  } finally {
    await handle.close();
  }
}

/** The same, for a caller that cannot wait for a later turn. */
export function syncFolderSync(folder: string): void {
  if (process.platform === "win32") return;
  const descriptor = openSync(folder, "r");
  try {
    fsyncSync(descriptor);
  } catch (error) {
    if (!isUnsupported(error)) throw error;
  } finally {
    closeSync(descriptor);
  }
}

/** Some shared-folder file systems cannot sync a folder. */
function isUnsupported(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === "EINVAL";
}

/** Restricts a file that version 0.1.0 or a copy has left open to other users. */
export async function makePrivate(folder: string, name: string): Promise<void> {
  const path = join(folder, name);
  // Windows has no such modes.
  if (process.platform === "win32" || !existsSync(path)) return;
  const { mode } = await stat(path);
  if ((mode & 0o077) === 0) return;
  try {
    await chmod(path, PRIVATE_MODE);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "EPERM") throw cause;
    // The file's owner may have shared it with the broker through a group, which is acceptable.
    if ((mode & 0o007) === 0) return;
    const remedy = "make the broker's user its owner, or run chmod o= on it";
    throw new DataFolderError(folder, `has a ${name} that is open to every user`, remedy, { cause });
  }
}

export async function readIfPresent(folder: string, name: string): Promise<string | undefined> {
  try {
    return await readFile(join(folder, name), "utf8");
  } catch (cause) {
    const { code = "", message } = cause as NodeJS.ErrnoException;
    // What is wrong with the folder itself is explained when the store is opened.
    if (["ENOENT", "ENOTDIR"].includes(code)) return undefined;
    throw new DataFolderError(folder, `has a ${name} that cannot be read (${message})`, "put that right", { cause });
  }
}

/** Replaces a file atomically: a crash leaves either the old file or the new one. */
export async function replaceFile(folder: string, name: string, text: string): Promise<void> {
  const temporaryPath = join(folder, `${name}.new`);
  const handle = await open(temporaryPath, "w", PRIVATE_MODE);
  try {
    await handle.writeFile(text);
    await handle.sync();
  } finally {
    await handle.close();
  }
  await rename(temporaryPath, join(folder, name));
  await syncFolder(folder);
}

const UNWRITABLE = ["is not writable", "let this user write to it and its files, or choose another folder"] as const;
const FULL = ["is on a full disk", "free some space or choose another folder"] as const;
const EXPLANATIONS: Record<string, readonly [problem: string, remedy: string]> = {
  EEXIST: ["is a file, not a folder", "move the file or choose another folder"],
  ENOTDIR: ["cannot be created, because part of its path is a file", "choose another folder"],
  EROFS: ["is on a read-only file system", "mount it for writing or choose another folder"],
  EACCES: UNWRITABLE,
  EPERM: UNWRITABLE,
  ENOSPC: FULL,
  EDQUOT: FULL,
};

/** Turns a failure to open a folder into an error for the operator. */
export function explainFailure(folder: string, cause: Error & { code?: string | number }): DataFolderError {
  if (cause instanceof DataFolderError) return cause;
  const [problem, remedy] = EXPLANATIONS[errorNameOf(cause)] ?? [
    `cannot be opened (${cause.message})`,
    "put that right or choose another folder",
  ];
  return new DataFolderError(folder, problem, remedy, { cause });
}

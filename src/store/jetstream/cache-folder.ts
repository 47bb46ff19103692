import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { createFolder, explainFailure } from "../data-folder.ts";
import { CACHE_PREFIX, DiskCache } from "./disk-cache.ts";

/** A younger file may be one that another process is opening at this moment. */
const ABANDONED_MS = 60_000;

/** Checks that caches can be made in the folder, which other processes may share. Fails with a `DataFolderError`. */
export async function prepareCacheFolder(folder: string): Promise<void> {
  const trial = new DiskCache(folder);
  try {
    await createFolder(folder);
    await removeAbandoned(folder);
    trial.write([]);
  } catch (error) {
    throw explainFailure(folder, ((error as Error).cause ?? error) as Error);
  } finally {
    trial.close();
  }
}

/** A cache outlasts its process only on Windows, or if that was killed between making the file and unlinking it. */
async function removeAbandoned(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    if (!name.startsWith(CACHE_PREFIX)) continue;
    const path = join(folder, name);
    // Another process may remove it first or, on Windows, still have it open.
    await stat(path)
      .then(({ mtimeMs }) => (Date.now() - mtimeMs > ABANDONED_MS ? rm(path) : undefined))
      .catch(() => {});
  }
}

import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Database, open, type RangeOptions, type RootDatabase } from "lmdb";
import { explainFailure } from "../data-folder.ts";
import { DataFolderError } from "../data-folder-error.ts";
import { decodeQueue, entryKey, MAX_SEQUENCE } from "../layouts.ts";
import { contentOf, FORMAT_VERSION, STORE_FILE } from "./records.ts";

const MDB_INVALID = -30793;

export interface Databases {
  readonly root: RootDatabase;
  readonly notes: Database<Buffer, Buffer>;
  readonly queues: Database<Buffer, Buffer>;
  readonly entries: Database<Buffer, Buffer>;
  /** Apart from the entries, so that recovery reads no message. */
  readonly messages: Database<Buffer, Buffer>;
}

/** The keys of a queue's entries, and of its messages. */
export function rangeOf(queueId: number): RangeOptions {
  return { start: entryKey(queueId, 0), end: entryKey(queueId, MAX_SEQUENCE), inclusiveEnd: true };
}

/** Opens the folder's store, or creates it. A file in any other format is refused, and stays as it was. */
export async function openDatabases(folder: string): Promise<Databases> {
  const root = openFile(folder);
  try {
    // One transaction, so that neither a refusal nor a crash during the first start leaves half a store.
    return root.transactionSync(() => {
      const isNew = root.getKeysCount({ start: Buffer.of(0) }) === 0;
      const meta = root.openDB<string>({ name: "meta", encoding: "string" });
      if (isNew) meta.putSync("format", String(FORMAT_VERSION));
      else checkFormat(folder, Number(meta.get("format")));

      const binary = { encoding: "binary", keyEncoding: "binary" } as const;
      return {
        root,
        notes: root.openDB({ name: "notes", ...binary }),
        queues: root.openDB({ name: "queues", ...binary }),
        entries: root.openDB({ name: "entries", ...binary }),
        messages: root.openDB({ name: "messages", ...binary }),
      };
    });
  } catch (error) {
    await root.close();
    throw error;
  }
}

/** Without taking the folder over, or making a store where there is none. */
export async function countMessages(folder: string, isCounted: (queue: string) => boolean): Promise<number> {
  if (!existsSync(join(folder, STORE_FILE))) return 0;
  const { root, queues, entries } = await openDatabases(folder).catch((error) =>
    Promise.reject(explainFailure(folder, error)),
  );
  let count = 0;
  for (const { id, name } of queues.getRange().map(({ key, value }) => decodeQueue(key, contentOf(value)))) {
    if (isCounted(name)) count += entries.getKeysCount({ start: entryKey(id, 0), end: entryKey(id, MAX_SEQUENCE) });
  }
  await root.close();
  return count;
}

function openFile(folder: string): RootDatabase {
  try {
    return open({
      path: join(folder, STORE_FILE),
      noSubdir: true,
      // By default a commit is reported as soon as it is visible, and synced afterwards.
      overlappingSync: false,
      // Commits arrive batched. The library's own batch has a promise that nobody can catch when a write fails.
      eventTurnBatching: false,
    });
  } catch (error) {
    throw (error as { code?: unknown }).code === MDB_INVALID ? notAStore(folder) : error;
  }
}

function checkFormat(folder: string, version: number): void {
  if (version > FORMAT_VERSION) {
    throw new DataFolderError(
      folder,
      `was written by a newer Homeward (format ${version}; this one reads format ${FORMAT_VERSION})`,
      "upgrade Homeward or choose another folder",
    );
  }
  if (version !== FORMAT_VERSION) throw notAStore(folder);
}

function notAStore(folder: string): DataFolderError {
  return new DataFolderError(
    folder,
    `holds a ${STORE_FILE} that is damaged or is not a Homeward store`,
    "restore it from a backup or choose another folder",
  );
}

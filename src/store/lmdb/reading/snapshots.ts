import { closeSync, existsSync, fstatSync, openSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { open } from "lmdb";
import { explainFailure } from "../../data-folder.ts";
import { STORE_FILE } from "../records.ts";
import { explainDamage, type OnDamage, Ruin, stop } from "./damage.ts";
import { latestOf, readHeaders } from "./header.ts";
import { Pages } from "./pages.ts";
import { StoreReader } from "./store-reader.ts";

type Headers = ReturnType<typeof readHeaders>;

export function hasStore(folder: string): boolean {
  return existsSync(join(folder, STORE_FILE));
}

/** Reads a store that nobody else has open. */
export function readStore(folder: string, read: (reader: StoreReader) => void): void {
  const file = openSync(join(folder, STORE_FILE), "r");
  try {
    read(readerOf(folder, file, readHeaders(file), stop));
  } catch (error) {
    throw explainDamage(folder, error);
  } finally {
    closeSync(file);
  }
}

/**
 * Reads stores in turn, while brokers may be writing to them. All are as they were at one instant, so a message that is
 * passing between two is in at least one.
 */
export async function readSnapshots<Result>(
  folders: readonly string[],
  read: (reader: StoreReader) => Result | Promise<Result>,
  onDamage: OnDamage = stop,
): Promise<Result[]> {
  const undos: (() => unknown)[] = [];
  try {
    const files = await inEach(folders, (folder) => {
      const file = openSync(join(folder, STORE_FILE), "r");
      undos.push(() => closeSync(file));
      if (mayBeInUse(folder, file)) undos.push(holdPages(folder));
      return file;
    });
    const headers = steady(() => files.map(readHeaders));
    return await inEach(folders, (folder, index) =>
      read(readerOf(folder, files[index] as number, headers[index] as Headers, onDamage)),
    );
  } finally {
    for (const undo of undos) await undo();
  }
}

function readerOf(folder: string, file: number, headers: Headers, onDamage: OnDamage): StoreReader {
  if (fstatSync(file).size === 0) throw new Ruin("it is empty");
  return new StoreReader(folder, new Pages(file, latestOf(headers, onDamage)), onDamage);
}

function mayBeInUse(folder: string, file: number): boolean {
  return existsSync(join(folder, `${STORE_FILE}-lock`)) && steady(() => readHeaders(file)).every(Boolean);
}

/** While a read transaction is open, no writer reuses a page of that transaction or of a later one. */
function holdPages(folder: string): () => Promise<void> {
  const root = open({ path: join(folder, STORE_FILE), noSubdir: true, overlappingSync: false, readOnly: true });
  const transaction = root.useReadTransaction();
  return () => {
    transaction.done();
    return root.close();
  };
}

/** What two looks in a row agree on was all true at once, between them. */
function steady<Seen>(look: () => Seen): Seen {
  for (let before = look(); ; ) {
    const after = look();
    if (isDeepStrictEqual(before, after)) return after;
    before = after;
  }
}

async function inEach<Result>(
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

import { existsSync } from "node:fs";
import { mkdtemp, rename, rm } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import {
  createFolder,
  explainFailure,
  readIfPresent,
  replaceFile,
  STORE_FILE,
  syncFolder,
} from "../../store/data-folder.ts";
import { DataFolderError } from "../../store/data-folder-error.ts";
import { UncountedLoss } from "../../store/lmdb/reading/damage.ts";
import { type Copied, copyStore } from "../../store/snapshots/copy.ts";
import { countMessages } from "../../store/snapshots/snapshot.ts";
import { hasStore, readSnapshots } from "../../store/snapshots/snapshots.ts";
import { DEFINITIONS_FILE, readOverrides } from "../definitions/overrides-file.ts";
import { KEY_FILE, readKey } from "./reply-key.ts";
import {
  COPY,
  inferStoreList,
  lostStores,
  missingPlaces,
  placesIn,
  readStoreList,
  STORE_LIST_FILE,
  writeStoreList,
} from "./store-list.ts";

/** By file name, a reader that throws if the file is damaged. */
const SMALL_FILES = { [DEFINITIONS_FILE]: readOverrides, [KEY_FILE]: readKey };

/**
 * Makes `target` a data folder with the contents of another, which a broker may be using. Damage ends it, and leaves no
 * target, unless there is an `onDamage` to be told of what is left out.
 */
export async function backUp(from: string, to: string, onDamage?: (damage: Error) => void): Promise<Copied> {
  const [dataFolder, target] = [resolve(from), resolve(to)];
  const places = await storesIn(dataFolder, onDamage);
  if (existsSync(target)) throw new Error(`${target} exists already; name a folder that does not.`);
  const partial = await createFolder(dirname(target))
    .then(() => mkdtemp(`${target}.partial-`))
    .catch((error) => Promise.reject(explainFailure(target, error)));
  try {
    await copySmallFiles(dataFolder, partial, onDamage);
    const total = { messages: 0, expected: 0 };
    await readSnapshots(
      places.map((place) => join(dataFolder, place)),
      async (snapshot) => {
        const { messages, expected } = await copyStore(snapshot, join(partial, relative(dataFolder, snapshot.folder)));
        total.messages += messages;
        total.expected += expected;
      },
      onDamage,
    );
    await writeStoreList(partial, Object.fromEntries(places.map((place) => [place, COPY])));
    await rename(partial, target);
    await syncFolder(dirname(target));
    return total;
  } finally {
    await rm(partial, { recursive: true, force: true });
  }
}

/** Reads all of a data folder, which a broker may be using. Returns the number of its messages. */
export async function checkThoroughly(folder: string): Promise<number> {
  const dataFolder = resolve(folder);
  const stores = (await storesIn(dataFolder)).map((place) => join(dataFolder, place));
  for (const read of Object.values(SMALL_FILES)) await read(dataFolder);
  const counts = await readSnapshots(stores, (snapshot) => countMessages(snapshot.check()));
  return counts.reduce((sum, count) => sum + count, 0);
}

/** The stores' paths below the data folder. A store that is listed but missing counts as damage. */
async function storesIn(dataFolder: string, onDamage?: (damage: Error) => void): Promise<string[]> {
  const list = await readStoreList(dataFolder).catch((cause) => {
    if (onDamage === undefined) throw cause;
    onDamage(new Error(`${STORE_LIST_FILE} cannot be read`, { cause }));
  });
  const missing = missingPlaces(dataFolder, list ?? inferStoreList(dataFolder));
  const places = placesIn(dataFolder).filter((place) => hasStore(join(dataFolder, place)));
  if (missing.length > 0 && (onDamage === undefined || places.length === 0)) throw lostStores(dataFolder, missing);
  if (places.length === 0) throw new DataFolderError(dataFolder, "holds no store", "name the broker's with --data");
  for (const place of missing) onDamage?.(new UncountedLoss(`${join(place, STORE_FILE)} is missing`));
  return places;
}

async function copySmallFiles(dataFolder: string, target: string, onDamage?: (damage: Error) => void): Promise<void> {
  for (const [name, read] of Object.entries(SMALL_FILES)) {
    try {
      await read(dataFolder);
    } catch (cause) {
      if (onDamage === undefined) throw cause;
      onDamage(new Error(`${name} cannot be read`, { cause }));
      continue;
    }
    const text = await readIfPresent(dataFolder, name);
    if (text !== undefined) await replaceFile(target, name, text);
  }
}

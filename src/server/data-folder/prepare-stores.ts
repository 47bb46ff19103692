import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { wasNeighbour } from "../../peers/index.ts";
import { createFolder, explainFailure, LOG_FILE, makePrivate, STORE_FILE } from "../../store/data-folder.ts";
import { DEFINITIONS_FILE } from "../definitions/overrides-file.ts";
import { checked } from "./check-records.ts";
import { markRestored } from "./mark-restored.ts";
import { KEY_FILE, readKey } from "./reply-key.ts";
import {
  ALONE,
  COPY,
  fileIdOf,
  inferStoreList,
  lostStores,
  missingPlaces,
  placeOf,
  placesIn,
  readStoreList,
  STORE_LIST_FILE,
  type StoreList,
  writeStoreList,
} from "./store-list.ts";

/**
 * Leaves a private store for each engine, and a list of them by which a later start can tell that one is missing or has
 * been restored. A store enters the list only once it exists, so a crash at any point needs no `startEmpty`.
 */
export async function prepareStores(
  dataFolder: string,
  engines: readonly string[],
  startEmpty: boolean,
): Promise<void> {
  try {
    await makeFilesPrivate(dataFolder);
    await readKey(dataFolder);
    const recorded = await readStoreList(dataFolder);
    const list = recorded ?? { ...(await rememberedEngines(dataFolder, engines)), ...inferStoreList(dataFolder) };
    const missing = missingPlaces(dataFolder, list);
    if (missing.length > 0 && !startEmpty) throw lostStores(dataFolder, missing);
    await createFolder(dataFolder);
    // Opening a store changes the files from which the list was inferred.
    if (recorded === undefined) await writeStoreList(dataFolder, list);
    await adoptStores(dataFolder, engines.length === 1 ? [ALONE] : engines.map(placeOf), list);
  } catch (error) {
    throw (error as NodeJS.ErrnoException).syscall ? explainFailure(dataFolder, error as Error) : error;
  }
}

async function makeFilesPrivate(dataFolder: string): Promise<void> {
  for (const name of [KEY_FILE, DEFINITIONS_FILE, STORE_LIST_FILE]) await makePrivate(dataFolder, name);
  for (const place of placesIn(dataFolder))
    for (const name of [STORE_FILE, LOG_FILE]) await makePrivate(dataFolder, join(place, name));
}

/** Without a list, only the other engines know that the last one existed. */
async function rememberedEngines(dataFolder: string, engines: readonly string[]): Promise<StoreList> {
  const { hasStore, readSnapshots } = await import("../../store/snapshots/snapshots.ts");
  const folders = engines.length === 1 ? [] : engines.map((engine) => join(dataFolder, placeOf(engine)));
  const notes = await readSnapshots(folders.filter(hasStore), (snapshot) => new Map(snapshot.index().notes()));
  const neighbours = engines.filter((engine) => notes.some((byKey) => wasNeighbour(byKey, engine)));
  return Object.fromEntries(neighbours.map((engine) => [placeOf(engine), COPY]));
}

async function adoptStores(dataFolder: string, places: readonly string[], list: StoreList): Promise<void> {
  const current = (): StoreList =>
    Object.fromEntries(places.map((place) => [place, fileIdOf(join(dataFolder, place)) ?? ""]));
  const found = current();
  if (isDeepStrictEqual(found, list)) return;
  const { openLocalStore } = await import("../../store/local/open.ts");
  // Each is opened, so that a second broker is refused before it changes the list of one that runs.
  for (const place of places) {
    const store = await checked(await openLocalStore(join(dataFolder, place)));
    try {
      if (found[place] !== list[place]) await markRestored(store);
    } catch (error) {
      throw explainFailure(dataFolder, error as Error);
    } finally {
      await store.close();
    }
  }
  await writeStoreList(dataFolder, current());
}

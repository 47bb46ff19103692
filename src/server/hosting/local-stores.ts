import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { OUTBOX_PREFIX } from "../../engine/names.ts";
import { DataFolderError } from "../../store/data-folder-error.ts";
import type { Store } from "../../store/store.ts";
import type { Config } from "../config/resolve.ts";
import { checked } from "./check-records.ts";

/** Below the data folder, where each engine of a cluster in one process has a folder of its own. */
const ENGINES_FOLDER = "engines";

export function folderOf(dataFolder: string, engine: string): string {
  return join(dataFolder, ENGINES_FOLDER, engine);
}

/** The engines of a cluster in one process that have a folder here. */
export function enginesIn(dataFolder: string): string[] {
  const below = join(dataFolder, ENGINES_FOLDER);
  return existsSync(below) ? readdirSync(below).filter((name) => /^[A-Z]$/.test(name)) : [];
}

/** The native module is loaded only by a broker that needs it. */
export async function openLocalStore(folder: string): Promise<Store> {
  const { openLmdbStore } = await import("../../store/lmdb/lmdb-store.ts");
  return checked(await openLmdbStore(folder));
}

/** Refuses to start in a shape that would leave messages in the data folder unseen. */
export async function checkDataFolder({ dataFolder, engines, cluster }: Config): Promise<void> {
  if (dataFolder === undefined || !existsSync(dataFolder)) return;
  const found = enginesIn(dataFolder);
  const isAlone = engines.length === 1 && cluster === undefined;
  const unused = [
    ...(isAlone ? [] : [{ engine: undefined, whose: "a broker that ran alone", how: "without --engines or --nats" }]),
    ...found
      .filter((engine) => engines.length === 1 || !engines.includes(engine))
      .map((engine) => ({
        engine,
        whose: `engine ${engine} of a cluster in one process`,
        how: `with --engines ${found.length}`,
      })),
  ];
  for (const { engine, whose, how } of unused) {
    let count = await countMessages(engine === undefined ? dataFolder : folderOf(dataFolder, engine), () => true);
    // The engines that remain may have borrowed its messages, or have some on the way to it.
    const isIts = (queue: string): boolean =>
      queue.endsWith(`@${engine}`) || queue.startsWith(`${OUTBOX_PREFIX}${engine}.`);
    for (const other of engine !== undefined && engines.length > 1 ? engines : [])
      count += await countMessages(folderOf(dataFolder, other), isIts);
    if (count === 0) continue;
    const problem = `holds ${count} ${count === 1 ? "message" : "messages"} of ${whose}, which this ${isAlone ? "broker" : "cluster"} would not see`;
    throw new DataFolderError(
      dataFolder,
      problem,
      `start ${how} and consume them first, or choose another folder with --data`,
    );
  }
}

/** Without taking the folder over, or making a store where there is none. */
async function countMessages(folder: string, isCounted: (queue: string) => boolean): Promise<number> {
  const { hasStore, readSnapshots } = await import("../../store/lmdb/reading/snapshots.ts");
  const [count = 0] = await readSnapshots([folder].filter(hasStore), (reader) => reader.countMessages(isCounted));
  return count;
}

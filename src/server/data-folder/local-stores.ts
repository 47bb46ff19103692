import { existsSync } from "node:fs";
import { join } from "node:path";
import { MemoryShare, OUTBOX_PREFIX } from "../../engine/index.ts";
import { DataFolderError } from "../../store/data-folder-error.ts";
import type { Store } from "../../store/store.ts";
import type { Config } from "../config/resolve.ts";
import { checked } from "./check-records.ts";
import { prepareStores } from "./prepare-stores.ts";
import { ALONE, enginesIn, fileIdOf, lostStores, placeOf } from "./store-list.ts";

export function folderOf(dataFolder: string, engine: string): string {
  return join(dataFolder, placeOf(engine));
}

/**
 * Opens a store that `checkDataFolder` has prepared, for an engine that has `memoryBytes` of `maxMemory`. The native
 * module is loaded only by a broker that needs it.
 */
export async function openPreparedStore(folder: string, memoryBytes: number): Promise<Store> {
  if (fileIdOf(folder) === undefined) throw lostStores(folder, [ALONE]);
  const { openLocalStore } = await import("../../store/local/open.ts");
  const { MAX_CHECKPOINT_BYTES } = await import("../../store/local/local-store.ts");
  return checked(await openLocalStore(folder, Math.min(memoryBytes * MemoryShare.checkpoint, MAX_CHECKPOINT_BYTES)));
}

/** Refuses to start if messages would be missed, and otherwise makes the stores ready to be opened. */
export async function checkDataFolder(config: Config): Promise<void> {
  const { dataFolder, engines, cluster, startEmpty } = config;
  await checkEngineSet(config);
  if (dataFolder !== undefined && cluster === undefined) await prepareStores(dataFolder, engines, startEmpty);
}

/** Refuses to start with a set of engines that would leave messages in the data folder unseen. */
async function checkEngineSet({ dataFolder, engines, cluster }: Config): Promise<void> {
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
    let count = await countMessagesIn(engine === undefined ? dataFolder : folderOf(dataFolder, engine), () => true);
    // The engines that remain may have prefetched its messages, or have some on the way to it.
    const isIts = (queue: string): boolean =>
      queue.endsWith(`@${engine}`) || queue.startsWith(`${OUTBOX_PREFIX}${engine}.`);
    for (const other of engine !== undefined && engines.length > 1 ? engines : [])
      count += await countMessagesIn(folderOf(dataFolder, other), isIts);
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
async function countMessagesIn(folder: string, isCounted: (queue: string) => boolean): Promise<number> {
  const { hasStore, readSnapshots } = await import("../../store/snapshots/snapshots.ts");
  const { countMessages } = await import("../../store/snapshots/snapshot.ts");
  const [count = 0] = await readSnapshots([folder].filter(hasStore), (snapshot) =>
    countMessages(snapshot.index(), isCounted),
  );
  return count;
}

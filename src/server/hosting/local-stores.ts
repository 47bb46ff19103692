import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Store } from "../../store/store.ts";
import type { Config } from "../config/resolve.ts";

/** Below the data folder, where each engine of a cluster in one process has a folder of its own. */
const ENGINES_FOLDER = "engines";

export function folderOf(dataFolder: string, engine: string): string {
  return join(dataFolder, ENGINES_FOLDER, engine);
}

/** The native module is loaded only by a broker that needs it. */
export async function openLocalStore(folder: string): Promise<Store> {
  const { openLmdbStore } = await import("../../store/lmdb/lmdb-store.ts");
  return openLmdbStore(folder);
}

/** Refuses to start in a shape that would leave messages in the data folder unseen. */
export async function checkDataFolder({ dataFolder, engines, cluster }: Config): Promise<void> {
  if (dataFolder === undefined || !existsSync(dataFolder)) return;
  const [{ countMessages }, { DataFolderError }] = await Promise.all([
    import("../../store/lmdb/databases.ts"),
    import("../../store/lmdb/data-folder-error.ts"),
  ]);
  const below = join(dataFolder, ENGINES_FOLDER);
  const found = existsSync(below) ? readdirSync(below).filter((name) => /^[A-Z]$/.test(name)) : [];
  const isAlone = engines.length === 1 && cluster === undefined;
  const unused = [
    ...(isAlone ? [] : [{ folder: dataFolder, whose: "a broker that ran alone", how: "without --engines or --nats" }]),
    ...found
      .filter((engine) => engines.length === 1 || !engines.includes(engine))
      .map((engine) => ({
        folder: folderOf(dataFolder, engine),
        whose: `engine ${engine} of a cluster in one process`,
        how: `with --engines ${found.length}`,
      })),
  ];
  for (const { folder, whose, how } of unused) {
    const count = await countMessages(folder);
    if (count === 0) continue;
    const problem = `holds ${count} ${count === 1 ? "message" : "messages"} of ${whose}, which this ${isAlone ? "broker" : "cluster"} would not see`;
    throw new DataFolderError(
      dataFolder,
      problem,
      `start ${how} and consume them first, or choose another folder with --data`,
    );
  }
}

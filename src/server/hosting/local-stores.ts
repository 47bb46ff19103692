import { existsSync, readdirSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { OUTBOX_PREFIX } from "../../engine/names.ts";
import { createFolder } from "../../store/data-folder.ts";
import { DataFolderError } from "../../store/data-folder-error.ts";
import type { Store } from "../../store/store.ts";
import type { Config } from "../config/resolve.ts";
import { nonce } from "./system-ports.ts";

/** Below the data folder, where each engine of a cluster in one process has a folder of its own. */
const ENGINES_FOLDER = "engines";

export function folderOf(dataFolder: string, engine: string): string {
  return join(dataFolder, ENGINES_FOLDER, engine);
}

/** The key that signs temporary addresses. If it is lost, their owners get new ones after a restart, and no more. */
export async function keyIn(dataFolder: string | undefined): Promise<string> {
  if (dataFolder === undefined) return nonce();
  const file = join(dataFolder, "reply.key");
  const kept = await readFile(file, "utf8").catch(() => "");
  if (kept !== "") return kept;
  const key = nonce();
  // Whatever keeps it from being written is explained when the store is opened.
  await createFolder(dataFolder)
    .then(() => writeFile(file, key, { mode: 0o600 }))
    .catch(() => {});
  return key;
}

/** The native module is loaded only by a broker that needs it. */
export async function openLocalStore(folder: string): Promise<Store> {
  const { openLmdbStore } = await import("../../store/lmdb/lmdb-store.ts");
  return openLmdbStore(folder);
}

/** Refuses to start in a shape that would leave messages in the data folder unseen. */
export async function checkDataFolder({ dataFolder, engines, cluster }: Config): Promise<void> {
  if (dataFolder === undefined || !existsSync(dataFolder)) return;
  const { countMessages } = await import("../../store/lmdb/databases.ts");
  const below = join(dataFolder, ENGINES_FOLDER);
  const found = existsSync(below) ? readdirSync(below).filter((name) => /^[A-Z]$/.test(name)) : [];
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

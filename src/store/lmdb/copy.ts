import { Contents } from "../contents/contents.ts";
import { createFolder, explainFailure } from "../data-folder.ts";
import type { Change } from "../store.ts";
import { createDatabases } from "./databases.ts";
import { LmdbTables } from "./lmdb-tables.ts";
import type { StoreReader } from "./reading/store-reader.ts";
import { writeBatch } from "./writes.ts";

const BATCH_BYTES = 16 * 2 ** 20;
/** About what a change takes in memory, apart from its message. */
const CHANGE_BYTES = 512;

/** Writes what the reader finds into a new, compact store. Returns the number of its messages. */
export async function copyStore(reader: StoreReader, target: string): Promise<number> {
  const failAsTarget = (error: Error): Promise<never> => Promise.reject(explainFailure(target, error));
  let messageCount = 0;
  await createFolder(target).catch(failAsTarget);
  await createDatabases(target, async (databases) => {
    const contents = new Contents(new LmdbTables(databases));
    for (const batch of batchesOf(reader.changes())) {
      contents.apply(contents.encode(batch));
      await writeBatch(databases, [...contents.checkpointWrites()]).catch(failAsTarget);
      contents.onCheckpointed();
      messageCount += batch.filter(({ kind }) => kind === "add").length;
    }
  });
  return messageCount;
}

function* batchesOf(changes: Iterable<Change>): Iterable<Change[]> {
  let [batch, batchBytes]: [Change[], number] = [[], 0];
  for (const change of changes) {
    batch.push(change);
    batchBytes += CHANGE_BYTES + (change.kind === "add" ? change.message.length : 0);
    if (batchBytes < BATCH_BYTES) continue;
    yield batch;
    [batch, batchBytes] = [[], 0];
  }
  yield batch;
}

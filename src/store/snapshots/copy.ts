import type { Write } from "../contents/tables.ts";
import { createFolder, explainFailure } from "../data-folder.ts";
import { createDatabases } from "../lmdb/databases.ts";
import { LmdbTables } from "../lmdb/lmdb-tables.ts";
import { writeBatch } from "../lmdb/writes.ts";
import type { Snapshot } from "./snapshot.ts";

const BATCH_BYTES = 16 * 2 ** 20;
/** About what a row takes in memory, apart from its value. */
const ROW_BYTES = 256;

export interface Copied {
  readonly messages: number;
  /** How many the original should have had, as far as that can be counted. */
  readonly expected: number;
}

/** Writes a snapshot into a new, compact store, which needs no log. */
export async function copyStore(snapshot: Snapshot, target: string): Promise<Copied> {
  const failAsTarget = (error: Error): Promise<never> => Promise.reject(explainFailure(target, error));
  let copied: Copied = { messages: 0, expected: 0 };
  await createFolder(target).catch(failAsTarget);
  await createDatabases(target, async (databases) => {
    for (const batch of batchesOf(snapshot.rows())) await writeBatch(databases, batch).catch(failAsTarget);
    const leftOutCount = Math.max(0, snapshot.checkpointedCount - databases.entries.getCount());
    const { contents, lostCount } = snapshot.replayOnto(new LmdbTables(databases));
    const writes = [...contents.checkpointWrites()];
    if (writes.length > 0) await writeBatch(databases, writes).catch(failAsTarget);
    const messages = databases.entries.getCount();
    copied = { messages, expected: messages + leftOutCount + lostCount };
  });
  return copied;
}

function* batchesOf(rows: Iterable<Required<Write>>): Iterable<Write[]> {
  let [batch, batchBytes]: [Write[], number] = [[], 0];
  for (const row of rows) {
    batch.push(row);
    batchBytes += ROW_BYTES + row.value.length;
    if (batchBytes < BATCH_BYTES) continue;
    yield batch;
    [batch, batchBytes] = [[], 0];
  }
  yield batch;
}

import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { STORE_FILE } from "../data-folder.ts";
import { QUEUE_KEY_BYTES } from "../layouts.ts";
import { explainDamage, throwDamage } from "../lmdb/reading/damage.ts";
import { readHeaders } from "../lmdb/reading/header.ts";
import { StoreFile } from "../lmdb/reading/store-file.ts";
import type { IsWanted } from "../lmdb/reading/tree-walk.ts";
import { CheckedRows } from "./checked-rows.ts";

/** How much of each table of bodies to check. Reading all would delay the start of a broker with a deep backlog. */
const BODY_BYTES = 16 * 2 ** 20;
const MIN_BODY_BYTES_PER_QUEUE = 64 * 2 ** 10;

/**
 * Throws a `DataFolderError` unless LMDB can be trusted with the store, which nobody else has open. It writes nothing.
 * The log is checked as it is replayed.
 */
export function checkAtStartUp(folder: string): void {
  const descriptor = openSync(join(folder, STORE_FILE), "r");
  try {
    const file = new StoreFile(folder, descriptor, readHeaders(descriptor), throwDamage);
    // Shared bodies are in the order of their ids, which tells nothing of their queues.
    const choice = { messages: firstBodies(MIN_BODY_BYTES_PER_QUEUE), bodies: firstBodies(0) };
    for (const _ of new CheckedRows(file, throwDamage, choice));
  } catch (error) {
    throw explainDamage(folder, error);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Selects all bodies up to `BODY_BYTES`, and after that the first few of each queue, which are the next to be needed.
 */
function firstBodies(bytesPerQueue: number): IsWanted {
  let [readBytes, queueBytes, queueId] = [0, 0, -1];
  return (upTo, sizeBytes) => {
    const id = upTo !== undefined && upTo.length >= QUEUE_KEY_BYTES ? upTo.readUInt32BE() : Infinity;
    if (id !== queueId) [queueBytes, queueId] = [0, id];
    if (readBytes + sizeBytes > BODY_BYTES && queueBytes + sizeBytes > bytesPerQueue) return false;
    readBytes += sizeBytes;
    queueBytes += sizeBytes;
    return true;
  };
}

import type { Write } from "../contents/tables.ts";
import { FORMAT_VERSION } from "../layouts.ts";
import { type Databases, refusesTransactions } from "../lmdb/databases.ts";
import { decodeLogNonce, encodeLogNonce, FORMAT_KEY, LOG_KEY } from "../lmdb/records.ts";
import { type MetaWrites, writeBatch } from "../lmdb/writes.ts";

/** The store is unusable until it is opened again. */
export class RestartNeeded extends Error {
  constructor(problem: string, options?: ErrorOptions) {
    super(`${problem}, so the broker must be restarted`, options);
  }
}

/** The nonce of the log generation that follows the last checkpoint. Without one, LMDB holds everything. */
export function logNonceIn({ meta }: Databases): Buffer | undefined {
  const hex = meta.get(LOG_KEY);
  return hex === undefined ? undefined : decodeLogNonce(hex);
}

/**
 * Writes a checkpoint and the next generation's nonce in one transaction, which also migrates a store of format 1.
 * If that fails, the log's present generation stays valid, unless the error is `RestartNeeded`.
 */
export async function writeCheckpoint(
  databases: Databases,
  writes: readonly Write[],
  nonce: Buffer | undefined,
): Promise<void> {
  const format = { [FORMAT_KEY]: String(FORMAT_VERSION) };
  const checkpoint = (): Promise<void> =>
    transact(databases, writes, { ...format, [LOG_KEY]: nonce && encodeLogNonce(nonce) });
  try {
    await checkpoint();
  } catch (error) {
    if (error instanceof RestartNeeded) throw error;
    // On a full disk, the deletions make room for the rest. LMDB reuses freed pages only after a further transaction.
    const deletions = writes.filter(({ value }) => value === undefined);
    await transact(databases, deletions, format);
    await transact(databases, [], format);
    await checkpoint();
  }
}

async function transact(databases: Databases, writes: readonly Write[], meta: MetaWrites): Promise<void> {
  try {
    await writeBatch(databases, writes, meta);
  } catch (cause) {
    if (!refusesTransactions(databases)) throw cause;
    throw new RestartNeeded("the disk failed to write the store's header", { cause });
  }
}

import type { Write } from "../contents/tables.ts";
import { explainWriteFailure } from "../disk-failure.ts";
import type { Databases } from "./databases.ts";
import { withChecksum } from "./records.ts";

/** By key in the `meta` database, its new value, or undefined to delete it. */
export type MetaWrites = Readonly<Record<string, string | undefined>>;

/** Writes in one atomic transaction, off the main thread. The previous one must have ended. */
export async function writeBatch(databases: Databases, writes: readonly Write[], meta: MetaWrites = {}): Promise<void> {
  // A batch that throws halfway still commits its first half, so whatever can throw comes before it.
  const values = writes.map(({ key, value }) => value && withChecksum(key, value));
  await databases.root
    .batch(() => {
      // Within a batch, a put or a remove only appends an instruction for the writer thread, and makes no promise.
      writes.forEach(({ table, key }, index) => {
        const value = values[index];
        if (value === undefined) databases[table].remove(key);
        else databases[table].put(key, value);
      });
      for (const [key, value] of Object.entries(meta)) {
        if (value === undefined) databases.meta.remove(key);
        else databases.meta.put(key, value);
      }
    })
    .catch(throwCause);
}

/**
 * A failed batch says only that it failed. Its cause is in a second promise, which ends the process unless it is
 * handled. That one has been rejected by now or never will be, hence the race.
 */
async function throwCause(failure: Error & { commitError?: Promise<never> }): Promise<never> {
  throw explainWriteFailure(await Promise.race([failure.commitError ?? failure, failure]).catch((error) => error));
}

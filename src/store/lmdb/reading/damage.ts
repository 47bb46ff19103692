import { LOG_FILE, STORE_FILE } from "../../data-folder.ts";
import { DataFolderError } from "../../data-folder-error.ts";

/** Something in a store's files is not as it was written. The message is a clause that says what. */
export class Damage extends Error {}

/** Damage that may have lost an unknown number of messages. */
export class UncountedLoss extends Damage {}

/** Damage to the log, which may have lost commits. */
export class LogDamage extends UncountedLoss {}

/** A broker that did not stop cleanly had its latest commits in the log alone. */
export class MissingLog extends LogDamage {
  constructor() {
    super(`${LOG_FILE} is missing`);
  }
}

/** Called for damage to a part of the file. It throws to stop reading, or returns to skip that part. */
export type OnDamage = (damage: Damage) => void;

export function throwDamage(damage: Damage): never {
  throw damage;
}

/** Damage that leaves nothing to read. */
export class FatalDamage extends Error {}

/** Turns damage into an error for the operator. Any other error is returned as it is. */
export function explainDamage(folder: string, cause: unknown): unknown {
  if (cause instanceof FatalDamage) {
    const problem = `holds a ${STORE_FILE} that is damaged or is not a Homeward store (${cause.message})`;
    return new DataFolderError(folder, problem, "restore it from a backup or choose another folder", { cause });
  }
  if (!(cause instanceof Damage)) return cause;
  const remedy = 'restore it from a backup, or copy what is intact to a new folder with "homeward backup --salvage"';
  const problem =
    cause instanceof MissingLog
      ? `has been used, but lacks ${LOG_FILE}, which has the latest commits`
      : `holds a damaged ${cause instanceof LogDamage ? LOG_FILE : STORE_FILE} (${cause.message})`;
  return new DataFolderError(folder, problem, remedy, { cause });
}

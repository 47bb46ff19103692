import { LogDamage } from "../lmdb/reading/damage.ts";
import { NONCE_AT, NONCE_BYTES } from "../log/records.ts";
import { LENGTH_BYTES } from "./log-reader.ts";

// A log file begins with a label: the nonces of the generations before and after the latest checkpoint that was begun.
// It is written before that checkpoint, and within one sector, so after any crash it has the nonce that LMDB has.

export const LABEL_BYTES = 2 * NONCE_BYTES;

export function labelOf(before: Buffer | undefined, after: Buffer): Buffer {
  return Buffer.concat([before ?? Buffer.alloc(NONCE_BYTES), after]);
}

/** For a file that has no record with this nonce: the damage, unless that generation really is empty. */
export function checkEmptyLog(file: Buffer, nonce: Buffer): LogDamage | undefined {
  const nonceAt = (at: number): Buffer => file.subarray(at, at + NONCE_BYTES);
  const [before, after] = [nonceAt(0), nonceAt(NONCE_BYTES)];
  const isOverwritten = nonceAt(LABEL_BYTES + LENGTH_BYTES + NONCE_AT).equals(after);
  if (after.equals(nonce) || (before.equals(nonce) && !isOverwritten)) return undefined;
  return new LogDamage("the log has been wiped, or is from another time or folder than the store");
}

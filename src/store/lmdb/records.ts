import { createHash } from "node:crypto";

/** Goes up with any change that an earlier release would misread. */
export const FORMAT_VERSION = 1;

/** A digest, because a note's key may be longer than LMDB's keys can be. */
export function noteKey(key: string): Buffer {
  return createHash("sha256").update(key).digest();
}

import { LogDamage, type OnDamage } from "../lmdb/reading/damage.ts";
import { decodeRecord, HEADER_BYTES, NONCE_AT, NONCE_BYTES } from "../log/records.ts";

/** In the file, each record follows its length. */
export const LENGTH_BYTES = 4;

export interface LoggedCommit {
  readonly commit: Buffer;
  /** The offset after its record. */
  readonly end: number;
}

/**
 * The commits in a log file's generation. What follows them is a torn record, zeros or older generations. Only one write is
 * ever under way, so a record beyond a bad one proves that the bad one was once complete.
 */
export function* readLog(file: Buffer, nonce: Buffer, onDamage: OnDamage, start = 0): Iterable<LoggedCommit> {
  for (let at = start; ; ) {
    let logged = commitAt(file, at, nonce);
    if (logged === undefined) {
      logged = firstCommitAfter(file, at, nonce);
      if (logged === undefined) return;
      onDamage(new LogDamage(`the log's record at byte ${at} is not as it was written`));
    }
    yield logged;
    at = logged.end;
  }
}

function firstCommitAfter(file: Buffer, start: number, nonce: Buffer): LoggedCommit | undefined {
  const offset = LENGTH_BYTES + NONCE_AT;
  for (let at = file.indexOf(nonce, start + offset + 1); at >= 0; at = file.indexOf(nonce, at + 1)) {
    const logged = commitAt(file, at - offset, nonce);
    if (logged) return logged;
  }
  return undefined;
}

function commitAt(file: Buffer, at: number, nonce: Buffer): LoggedCommit | undefined {
  const start = at + LENGTH_BYTES;
  if (start + HEADER_BYTES > file.length) return undefined;
  const end = start + file.readUInt32BE(at);
  if (end > file.length || nonce.compare(file, start + NONCE_AT, start + NONCE_AT + NONCE_BYTES) !== 0)
    return undefined;
  try {
    return { commit: decodeRecord(file.subarray(start, end)).bytes, end };
  } catch {
    return undefined;
  }
}

import { crc32 } from "node:zlib";
import { UnusableLogError } from "../jetstream/log.ts";
import { FORMAT_VERSION } from "../layouts.ts";

// A record is the format version, a checksum of the rest, its flags, its writer's nonce, the log's floor, then a part
// of one commit's changes. Format 1 has the same layout, and fewer kinds of change.

export const NONCE_BYTES = 16;
const CHECKSUM_AT = 1;
const FLAGS_AT = 5;
export const NONCE_AT = FLAGS_AT + 1;
const FLOOR_AT = NONCE_AT + NONCE_BYTES;
const FLOOR_BYTES = 6;
export const HEADER_BYTES = FLOOR_AT + FLOOR_BYTES;

const BEGINS = 1;
const ENDS = 2;
const EPOCH = 4;

export interface LogRecord {
  readonly begins: boolean;
  readonly ends: boolean;
  readonly isEpoch: boolean;
  readonly nonce: Buffer;
  /** The records before this sequence may be purged. It is 0 in an epoch record, whose writer does not know yet. */
  readonly floor: number;
  readonly bytes: Buffer;
}

/** The record that fences out the previous writer. It reads as an empty commit, and so discards an unfinished one. */
export function epochRecord(nonce: Buffer): Buffer {
  return encodeRecord(EPOCH | BEGINS | ENDS, nonce, 0, Buffer.alloc(0));
}

/** The record with as much of a commit's body as fits, from `at` on. */
export function commitRecord(nonce: Buffer, floor: number, body: Buffer, at: number, maxRecordBytes: number): Buffer {
  const end = at + maxRecordBytes - HEADER_BYTES;
  return encodeRecord((at === 0 ? BEGINS : 0) | (end >= body.length ? ENDS : 0), nonce, floor, body.subarray(at, end));
}

function encodeRecord(flags: number, nonce: Buffer, floor: number, part: Buffer): Buffer {
  return Buffer.concat([headerFor(part, nonce, flags, floor), part]);
}

/** What comes before `part` in its record. By default that is a whole commit. */
export function headerFor(part: Buffer, nonce: Buffer, flags = BEGINS | ENDS, floor = 0): Buffer {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt8(FORMAT_VERSION);
  header.writeUInt8(flags, FLAGS_AT);
  header.set(nonce, NONCE_AT);
  header.writeUIntBE(floor, FLOOR_AT, FLOOR_BYTES);
  const checksum = crc32(header.subarray(FLAGS_AT));
  // Node's crc32 can return 0 for an empty buffer, whatever value it is to continue from.
  header.writeUInt32BE(part.length > 0 ? crc32(part, checksum) : checksum, CHECKSUM_AT);
  return header;
}

export function decodeRecord(record: Buffer): LogRecord {
  const [version = 0] = record;
  if (version > FORMAT_VERSION) {
    throw new UnusableLogError(
      `was written by a newer Homeward (format ${version}; this one reads format ${FORMAT_VERSION}); upgrade Homeward`,
    );
  }
  if (version === 0 || record.length < HEADER_BYTES) throw damaged();
  if (record.readUInt32BE(CHECKSUM_AT) !== crc32(record.subarray(FLAGS_AT))) throw damaged();
  const flags = record.readUInt8(FLAGS_AT);
  return {
    begins: (flags & BEGINS) !== 0,
    ends: (flags & ENDS) !== 0,
    isEpoch: (flags & EPOCH) !== 0,
    nonce: record.subarray(NONCE_AT, FLOOR_AT),
    floor: record.readUIntBE(FLOOR_AT, FLOOR_BYTES),
    bytes: record.subarray(HEADER_BYTES),
  };
}

export function damaged(cause?: unknown): UnusableLogError {
  return new UnusableLogError("holds a damaged record; restore its stream from a backup", { cause });
}

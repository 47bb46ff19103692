import { crc32 } from "node:zlib";

/** Where the `meta` database has the format version, and the nonce of the log's generation. */
export const FORMAT_KEY = "format";
export const LOG_KEY = "log";
export const CHECKSUM_BYTES = 4;

/** Appends a checksum, as LMDB has none. It covers the key too, so that a value under the wrong key is detected. */
export function withChecksum(key: Buffer, content: Uint8Array): Buffer {
  const value = Buffer.allocUnsafe(content.length + CHECKSUM_BYTES);
  value.set(content);
  value.writeUInt32BE(checksumOf(key, value), content.length);
  return value;
}

export function contentOf(value: Buffer): Buffer {
  return value.subarray(0, -CHECKSUM_BYTES);
}

export function isIntact(key: Buffer, value: Buffer): boolean {
  const checksumAt = value.length - CHECKSUM_BYTES;
  return checksumAt >= 0 && value.readUInt32BE(checksumAt) === checksumOf(key, value);
}

/** The nonce has a checksum too: with a changed one, the log would seem empty. */
export function encodeLogNonce(nonce: Buffer): string {
  return withChecksum(Buffer.from(LOG_KEY), nonce).toString("hex");
}

/** Undefined if it has changed. */
export function decodeLogNonce(hex: string): Buffer | undefined {
  const value = Buffer.from(hex, "hex");
  return isIntact(Buffer.from(LOG_KEY), value) ? contentOf(value) : undefined;
}

function checksumOf(key: Buffer, value: Buffer): number {
  return crc32(contentOf(value), crc32(key));
}

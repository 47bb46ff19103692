import { createHash } from "node:crypto";
import type { StoredEntry, StoredQueue } from "../store.ts";

// docs/storage.md has these layouts as a table. Numbers are big-endian, so that keys sort in numeric order.

/** Goes up with any change that an earlier release would misread. */
export const FORMAT_VERSION = 1;

export const MAX_SEQUENCE = 2 ** 48 - 1;

const SEQUENCE_BYTES = 6;
const GROUP_AT = 27;
const MAX_UINT32 = 2 ** 32 - 1;

export function queueKey(queueId: number): Buffer {
  const key = Buffer.allocUnsafe(4);
  key.writeUInt32BE(queueId);
  return key;
}

export function encodeQueue({ deliveryHorizon, name, definition }: StoredQueue): Buffer {
  return Buffer.from(JSON.stringify({ name, deliveryHorizon, definition }));
}

export function decodeQueue(key: Buffer, record: Buffer): StoredQueue {
  return { id: key.readUInt32BE(), ...JSON.parse(record.toString()) };
}

/** A digest, because a note's key may be longer than LMDB's keys can be. */
export function noteKey(key: string): Buffer {
  return createHash("sha256").update(key).digest();
}

export function encodeNote(key: string, value: string): Buffer {
  return Buffer.from(JSON.stringify([key, value]));
}

export function decodeNote(record: Buffer): [string, string] {
  return JSON.parse(record.toString());
}

/** The key of both an entry and its message. */
export function entryKey(queueId: number, sequence: number): Buffer {
  const key = Buffer.allocUnsafe(4 + SEQUENCE_BYTES);
  key.writeUInt32BE(queueId);
  key.writeUIntBE(sequence, 4, SEQUENCE_BYTES);
  return key;
}

export function encodeEntry(entry: StoredEntry): Buffer {
  const { groupId = "", label = "" } = entry;
  const groupBytes = Buffer.byteLength(groupId);
  const record = Buffer.allocUnsafe(GROUP_AT + groupBytes + Buffer.byteLength(label));
  record.writeUInt8(entry.priority, 0);
  record.writeUInt32BE(entry.sizeBytes, 1);
  record.writeDoubleBE(entry.expiresAtMs, 5);
  // A sender may start the count at the most that AMQP can carry.
  record.writeUInt32BE(Math.min(entry.deliveryCount, MAX_UINT32), 13);
  record.writeDoubleBE(entry.availableAtMs, 17);
  record.writeUInt16BE(groupBytes, 25);
  record.write(groupId, GROUP_AT);
  record.write(label, GROUP_AT + groupBytes);
  return record;
}

export function decodeEntry(key: Buffer, record: Buffer): StoredEntry {
  const labelAt = GROUP_AT + record.readUInt16BE(25);
  return {
    sequence: key.readUIntBE(4, SEQUENCE_BYTES),
    priority: record.readUInt8(0),
    sizeBytes: record.readUInt32BE(1),
    expiresAtMs: record.readDoubleBE(5),
    deliveryCount: record.readUInt32BE(13),
    availableAtMs: record.readDoubleBE(17),
    groupId: labelAt > GROUP_AT ? record.toString("utf8", GROUP_AT, labelAt) : undefined,
    label: record.length > labelAt ? record.toString("utf8", labelAt) : undefined,
  };
}

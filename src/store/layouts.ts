import type { StoredEntry, StoredQueue } from "./store.ts";

// docs/storage.md has these layouts as a table. Numbers are big-endian, so that keys sort in numeric order.
// Both stores write them, so a change here is a new format version of each.

export const MAX_SEQUENCE = 2 ** 48 - 1;

const SEQUENCE_BYTES = 6;
export const QUEUE_KEY_BYTES = 4;
export const ENTRY_KEY_BYTES = QUEUE_KEY_BYTES + SEQUENCE_BYTES;
const GROUP_AT = 27;
const MAX_UINT32 = 2 ** 32 - 1;

export function queueKey(queueId: number): Buffer {
  const key = Buffer.allocUnsafe(QUEUE_KEY_BYTES);
  key.writeUInt32BE(queueId);
  return key;
}

export function encodeQueue({ deliveryHorizon, name, definition }: StoredQueue): Buffer {
  return Buffer.from(JSON.stringify({ name, deliveryHorizon, definition }));
}

export function decodeQueue(key: Buffer, record: Buffer): StoredQueue {
  return { id: key.readUInt32BE(), ...JSON.parse(record.toString()) };
}

export function encodeNote(key: string, value: string): Buffer {
  return Buffer.from(JSON.stringify([key, value]));
}

export function decodeNote(record: Buffer): [string, string] {
  return JSON.parse(record.toString());
}

/** The key of both an entry and its message. */
export function entryKey(queueId: number, sequence: number): Buffer {
  const key = Buffer.allocUnsafe(ENTRY_KEY_BYTES);
  key.writeUInt32BE(queueId);
  key.writeUIntBE(sequence, QUEUE_KEY_BYTES, SEQUENCE_BYTES);
  return key;
}

export function sequenceOf(key: Buffer): number {
  return key.readUIntBE(QUEUE_KEY_BYTES, SEQUENCE_BYTES);
}

export function entryBytes({ groupId = "", label = "" }: StoredEntry): number {
  return GROUP_AT + Buffer.byteLength(groupId) + Buffer.byteLength(label);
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
    sequence: sequenceOf(key),
    priority: record.readUInt8(0),
    sizeBytes: record.readUInt32BE(1),
    expiresAtMs: record.readDoubleBE(5),
    deliveryCount: record.readUInt32BE(13),
    availableAtMs: record.readDoubleBE(17),
    groupId: labelAt > GROUP_AT ? record.toString("utf8", GROUP_AT, labelAt) : undefined,
    label: record.length > labelAt ? record.toString("utf8", labelAt) : undefined,
  };
}

import assert from "node:assert";
import { DamagedRecord } from "../../../src/store/damaged-record.ts";
import { UnusableLogError } from "../../../src/store/jetstream/log.ts";
import { LogState } from "../../../src/store/jetstream/log-state.ts";
import { contentOf, isIntact, withChecksum } from "../../../src/store/lmdb/records.ts";
import { decodeChanges, encodeChanges } from "../../../src/store/log/changes.ts";
import { commitRecord, decodeRecord, HEADER_BYTES, NONCE_BYTES } from "../../../src/store/log/records.ts";
import type { Change } from "../../../src/store/store.ts";
import { Network } from "../../support/network.ts";
import { hex } from "../../support/wire.ts";
import { checkServes, storeAsBytes } from "../health.ts";
import { unlessRefused, withMemoryLimit } from "../oracles.ts";
import { editingParts, INNER_SEPARATOR, joinParts, SEPARATOR, splitParts } from "../parts.ts";
import { A, B, histories } from "../stores.ts";
import { spliced, variantsBy } from "../variants.ts";

// An input is the changes of a store: each is its kind and its fields, which have the layouts of LMDB's keys and values.
// They are given right sizes and checksums, as if a faulty program had written them, and an engine starts on them.

const NONCE = Buffer.alloc(NONCE_BYTES);
const RECORD_BYTES = HEADER_BYTES + 100;

export const fuzz = withMemoryLimit((input) => {
  checkChecksums(input);
  read(() => [...decodeChanges(input)]);

  const commits = splitParts(input).map(withSizes);
  const logState = new LogState(1, { cacheFolder: "", checkpointBytes: Infinity });
  const changes = read(() => commits.flatMap((commit) => [...decodeChanges(commit)]));
  if (changes === undefined) return;
  assert.deepStrictEqual([...decodeChanges(encodeChanges(changes))], changes);
  for (const commit of commits) {
    for (let at = 0; at < commit.length; at += RECORD_BYTES - HEADER_BYTES)
      logState.apply(commitRecord(NONCE, 1, commit, at, RECORD_BYTES));
  }
  if (!changes.some(isNearTheEnd)) startOn(changesIn(logState));
});

/** An entry whose shared body is missing is left out. */
function changesIn({ items, contents }: LogState) {
  return [...items.oldestFirst()].flatMap((item): Change | [] => {
    if (item.kind === "add-body") return [];
    if (item.kind !== "add-shared") return item;
    const message = contents.body(item.bodyId);
    return message
      ? { kind: "add", queueId: item.queueId, entry: item.entry, message: Buffer.concat([item.head, message]) }
      : [];
  });
}

const read = <T>(action: () => T) => unlessRefused(DamagedRecord, action);

/** Checksummed bytes read back unchanged, and are refused once a bit has changed. */
function checkChecksums(bytes: Buffer) {
  const flipped = (checksummed: Buffer) => {
    const copy = Buffer.from(checksummed);
    copy[(bytes[0] ?? 0) % copy.length] ^= 1 << (bytes.length % 8);
    return copy;
  };
  const key = bytes.subarray(0, 10);
  const value = withChecksum(key, bytes);
  isIntact(key, bytes);
  assert(isIntact(key, value) && contentOf(value).equals(bytes) && !isIntact(key, flipped(value)));

  const decoded = (record: Buffer) => unlessRefused(UnusableLogError, () => decodeRecord(record));
  const record = commitRecord(NONCE, 1, bytes, 0, HEADER_BYTES + bytes.length + 1);
  decoded(bytes);
  assert(decoded(record).bytes.equals(bytes) && decoded(flipped(record)) === undefined);
}

/** Skips stores near the limit of queue ids or sequences, which no engine reaches and none handles. */
function isNearTheEnd({ queue, entry }) {
  const sequences = [
    entry?.sequence,
    queue?.deliveryHorizon,
    ...(queue?.definition?.match(/(?<=upTo":)[^,}]+/g) ?? []),
  ];
  return queue?.id >= 2 ** 31 || sequences.some((sequence) => Number(sequence) >= 2 ** 47);
}

/** The engine refuses to start, or it works: with its neighbour, with a client, and after a restart. */
function startOn(changes: Change[]) {
  const network = new Network({ A, B });
  const broker = network.brokers.B;
  broker.kill();
  broker.store.commit(changes, () => {});
  network.clock.run();
  storeAsBytes(broker);
  if (!read(() => broker.revive() ?? true)) return;
  network.clock.run(1000);
  checkServes(broker, ["own", "q"]);
  broker.restart();
}

function withSizes(part: Buffer) {
  const sized = splitParts(part.subarray(1), INNER_SEPARATOR).flatMap((field) => {
    const size = Buffer.alloc(4);
    size.writeUInt32BE(field.length);
    return [size, field];
  });
  return Buffer.concat([part.subarray(0, 1), ...sized]);
}

function withoutSizes(change: Buffer) {
  const fields: Buffer[] = [];
  for (let at = 1; at < change.length; at += 4 + fields.at(-1).length) {
    fields.push(change.subarray(at + 4, at + 4 + change.readUInt32BE(at)));
  }
  return Buffer.concat([change.subarray(0, 1), joinParts(fields, INNER_SEPARATOR)]);
}

/** In JSON the last of two equal keys counts, so one of these before a closing brace replaces a field. */
const KEYS = [
  ...["name", "deliveryHorizon", "definition", "topic", "selector", "id", "home", "kind", "subject", "stage", "hop"],
  ...["pins", "lastHop", "interests", "to", "replyTo", "engines", "queue", "sequence", "deliveryCount"],
];
const VALUES = ["null", "-1", "281474976710655", '""', '"B"', "[{}]"];
const OVERRIDES = KEYS.flatMap((key) => VALUES.map((value) => `,"${key}":${value}`));
/** A definition or a note is JSON within JSON. */
const INNER_OVERRIDES = OVERRIDES.map((text) => text.replaceAll('"', '\\"'));
const NUMBERS = ["00", "ff", "7ff8", "fff0", "00000000", "ffffffff", "ffffffffffff"].map(hex);

/** A field of some JSON object gets another value, or a number in a key, an entry or a message does. */
export const variants = variantsBy(
  editingParts((change, random) => {
    const text = change.toString("latin1");
    const { index } = random.pick([...text.matchAll(/\}/g)]) ?? {};
    if (index === undefined || random.chance(0.3)) {
      const number = random.pick(NUMBERS);
      return spliced(change, random.between(1, random.pick([40, change.length])), number.length, number);
    }
    const isInner = text[text.lastIndexOf('"', index) - 1] === "\\";
    return spliced(change, index, 0, random.pick(isInner ? INNER_OVERRIDES : OVERRIDES));
  }),
);

export const words = [
  ...[SEPARATOR, INNER_SEPARATOR, ...NUMBERS],
  ...["$sys.durable.", "$sys.outbox.", "$sys.routed.", "$sys.undelivered", "$TMP$.", "engine:", "passed:", "@A"],
  ...OVERRIDES,
  ...INNER_OVERRIDES,
];

export function seeds() {
  return histories().map((changes) => joinParts(changes.map(withoutSizes)));
}

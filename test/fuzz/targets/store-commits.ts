import assert from "node:assert";
import { Contents } from "../../../src/store/contents/contents.ts";
import type { KeyRange, TableName, Tables, Write } from "../../../src/store/contents/tables.ts";
import type { Change } from "../../../src/store/store.ts";
import { applied, type Model, modelOf } from "../../store/model.ts";
import { add, entry, remove, saveQueue } from "../../store/support.ts";
import { withMemoryLimit } from "../oracles.ts";
import { spliced, variantsBy } from "../variants.ts";

// An input is a store's life, two bytes to a step: what happens, and to which of a few entries with which body.

const MAX_STEPS = 64;
const [ADD, REMOVE, UPDATE, REMOVE_QUEUE, COMMIT, CHECKPOINT, FAILED_CHECKPOINT, CRASH] = Array(8).keys();

/** Other bytes with the same length and CRC, and so the same body id: they differ by the CRC's polynomial. */
const collisionOf = (body: Buffer) =>
  Buffer.from(body.map((byte, at) => byte ^ ([0x41, 0x06, 0x71, 0xdb, 1][at] ?? 0)));
const [SMALL, LARGE] = [Buffer.alloc(40, "small"), Buffer.alloc(16 * 1024, "large")];
const BODIES = [SMALL, collisionOf(SMALL), LARGE, collisionOf(LARGE), Buffer.from("never shared")];

class MapTables implements Tables {
  readonly #rows = new Map<string, Required<Write>>();

  write(writes: Write[]) {
    for (const { table, key, value } of writes) {
      if (value) this.#rows.set(table + key.toString("hex"), { table, key, value });
      else this.#rows.delete(table + key.toString("hex"));
    }
  }

  rows(table: TableName, range?: KeyRange) {
    const isInRange = (key: Buffer) => !range || (key.compare(range.start) >= 0 && key.compare(range.end) <= 0);
    return [...this.#rows.values()]
      .filter((row) => row.table === table && isInRange(row.key))
      .map(({ key, value }) => ({ key, value: value as Buffer }))
      .sort((a, b) => a.key.compare(b.key));
  }

  get = (table: TableName, key: Buffer) => this.#rows.get(table + key.toString("hex"))?.value as Buffer;
  has = (table: TableName, key: Buffer) => this.get(table, key) !== undefined;
  keys = (table: TableName, range?: KeyRange) => this.rows(table, range).map(({ key }) => key);
  lastKey = (table: TableName, range: KeyRange) => this.keys(table, range).at(-1);
}

export const fuzz = withMemoryLimit((input) => {
  const tables = new MapTables();
  let contents = new Contents(tables);
  let log: Buffer[] = [];
  let model: Model = {};
  const changes: Change[] = [];

  const commit = () => {
    model = applied(model, changes);
    log.push(contents.encode(changes.splice(0)));
    contents.apply(log.at(-1));
    contents.dropUnusedBodies();
  };
  const checkpoint = () => {
    tables.write([...contents.checkpointWrites()]);
    contents.onCheckpointed();
    log = [];
  };
  const replay = () => {
    contents = new Contents(tables);
    for (const logged of log) contents.apply(logged);
    contents.dropUnusedBodies();
  };

  for (let at = 0; at + 2 <= Math.min(input.length, 2 * MAX_STEPS); at += 2) {
    const [step, subject] = [input[at] % 8, input[at + 1]];
    const [queueId, sequence, body] = [1 + (subject % 2), 1 + ((subject >> 1) % 4), BODIES[(subject >> 3) % 5]];
    if (step === ADD) changes.push(saveQueue(queueId), add(queueId, sequence, body));
    if (step === REMOVE) changes.push(remove(queueId, sequence));
    if (step === UPDATE) changes.push({ kind: "update", queueId, entry: entry(sequence, { deliveryCount: at }) });
    if (step === REMOVE_QUEUE) changes.push({ kind: "remove-queue", queueId });
    if (step === COMMIT) commit();
    if (step === CHECKPOINT) checkpoint();
    // On a full disk the deletions are written alone, and the log is kept.
    if (step === FAILED_CHECKPOINT) tables.write([...contents.checkpointWrites()].filter(({ value }) => !value));
    if (step === CRASH) replay();
    if (step >= COMMIT) assert.deepStrictEqual(modelOf(contents), model);
  }

  changes.push({ kind: "remove-queue", queueId: 1 }, { kind: "remove-queue", queueId: 2 });
  commit();
  checkpoint();
  for (const table of ["entries", "messages", "references", "bodies"] as const)
    assert.deepStrictEqual(tables.keys(table), [], `an empty store has ${table}`);
});

export const variants = variantsBy((input, random) => {
  const step = Buffer.of(random.pick([ADD, COMMIT, random.between(0, 7)]), random.between(0, 39));
  return spliced(input, 2 * random.between(0, input.length >> 1), random.pick([0, 0, 2]), step);
});

export const words = [CHECKPOINT, FAILED_CHECKPOINT, CRASH].map((step) => Buffer.of(COMMIT, 0, step, 0));

/** For each body: it is shared, stored, removed, and added again. */
export const seeds = () =>
  BODIES.map((_, index) => {
    const [first, second] = [index << 3, (index << 3) + 1];
    return Buffer.of(
      ...[ADD, first, ADD, second, COMMIT, 0, CHECKPOINT, 0],
      ...[UPDATE, first, REMOVE, second, COMMIT, 0, REMOVE_QUEUE, first, COMMIT, 0, FAILED_CHECKPOINT, 0, CRASH, 0],
      ...[ADD, first + 8, ADD, second + 8, ADD, first + 2, COMMIT, 0, CRASH, 0],
    );
  });

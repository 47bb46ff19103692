import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { describe, expect, test } from "vitest";
import { MemoryKv } from "../../src/cluster/kv/memory-kv.ts";
import { createClusterRecord } from "../../src/cluster/membership/cluster-record.ts";
import { startBroker } from "../../src/server/index.ts";
import { DataFolderError } from "../../src/store/data-folder-error.ts";
import { entryKey, queueKey } from "../../src/store/layouts.ts";
import { withChecksum } from "../../src/store/lmdb/records.ts";
import { checkAtStartUp } from "../../src/store/snapshots/start-up-check.ts";
import { DamagedMessage } from "../../src/store/store.ts";
import { homeward } from "../support/processes.ts";
import { alter, bodyOf, contentsOf, scribbleOn, usedStore, writeRaw } from "./damage-support.ts";
import { add, commit, dice, openStore, refusal, remove, saveQueue, scratchFolder, storeFile } from "./support.ts";

const PAGE = 4096;
const NOT_A_STORE = "holds a homeward.mdb that is damaged or is not a Homeward store";
const FORMAT = Buffer.from("format");

const DAMAGE = {
  "is empty": [(folder) => alter(folder, () => ""), `${NOT_A_STORE} (it is empty); restore it from a backup`],
  "is text": [(folder) => alter(folder, () => "Dear diary"), NOT_A_STORE],
  "is all zeros": [(folder) => alter(folder, (bytes) => bytes.fill(0)), NOT_A_STORE],
  "is another program's database": [
    (folder) => {
      rmSync(storeFile(folder));
      return writeRaw(folder, "recipes", Buffer.from("tea"), Buffer.from("brew"));
    },
    NOT_A_STORE,
  ],
  "has been cut in half": [(folder) => alter(folder, (bytes) => bytes.subarray(0, bytes.length / 2)), "cut short"],
  "has lost its first header": [(folder) => alter(folder, (bytes) => bytes.fill(0, 0, PAGE)), "headers is wrong"],
  "has lost its second header": [
    (folder) => alter(folder, (bytes) => bytes.fill(0, bytes.readUInt32LE(48), 2 * bytes.readUInt32LE(48))),
    "headers is wrong",
  ],
  "has pages marked as being in memory": [
    (folder) =>
      alter(folder, (bytes) => Buffer.from(bytes.map((byte, at) => (at > 2 * PAGE && at % PAGE === 19 ? 0x80 : byte)))),
    "is not as it was written",
  ],
  "is of a newer format": [
    (folder) => writeRaw(folder, "meta", FORMAT, Buffer.from("3")),
    "was written by a newer Homeward (format 3; this one reads format 2); upgrade Homeward",
  ],
  "does not tell its format": [(folder) => writeRaw(folder, "meta", FORMAT), NOT_A_STORE],
  "has a changed body": [
    (folder) => scribbleOn(folder, "cheddar"),
    'holds a damaged homeward.mdb (the body of message 1 in "käse" fails its checksum); restore it from a backup, or copy',
  ],
  "has a changed large body": [(folder) => scribbleOn(folder, "<message 58>"), 'message 58 in "orders"'],
  "has a changed queue": [(folder) => scribbleOn(folder, "orders"), "the record of a queue is wrong"],
  "has a changed note": [(folder) => scribbleOn(folder, "identity"), "the record of a note is wrong"],
  "has a changed entry": [
    (folder) => writeRaw(folder, "entries", entryKey(1, 3), Buffer.alloc(31)),
    'the entry of message 3 in "orders" fails its checksum',
  ],
  "has a queue that is not JSON": [
    (folder) => writeRaw(folder, "queues", queueKey(1), withChecksum(queueKey(1), Buffer.from("{"))),
    "the record of a queue is wrong",
  ],
  "has entries without a queue": [(folder) => writeRaw(folder, "queues", queueKey(2)), "of queue 2, but no such queue"],
  "has an entry without a body": [
    (folder) => writeRaw(folder, "messages", entryKey(1, 3)),
    'message 3 in "orders" has lost its body',
  ],
  "has a body without an entry": [(folder) => writeRaw(folder, "entries", entryKey(1, 3)), "has lost its entry"],
};

test.each(Object.keys(DAMAGE))("a store that %s is refused, left untouched and unlocked", async (what) => {
  const [damage, explanation] = DAMAGE[what];
  const { folder } = await usedStore();
  await damage(folder);
  const before = readFileSync(storeFile(folder));
  expect(await refusal(folder)).toContain(explanation);
  expect(readFileSync(storeFile(folder)).equals(before)).toBe(true);

  rmSync(storeFile(folder));
  await expect(openStore(folder)).resolves.toBeDefined();
});

test.each([
  { shape: "alone", flags: [], below: "" },
  { shape: "in a cluster", flags: ["--engines", "2"], below: "engines/B" },
])("a broker $shape that finds its store cut short says so in one line", async ({ flags, below }) => {
  const data = scratchFolder();
  const folder = join(data, below);
  await (await openStore(folder)).close();
  writeFileSync(storeFile(folder), readFileSync(storeFile((await usedStore()).folder)).subarray(0, 5 * PAGE));
  const { code, stderr } = await homeward(["start", "--port", "0", "--http-port", "0", "--data", data, ...flags]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^homeward: The data folder .* \(it has been cut short\); restore it from a backup.*\n$/);
});

test("whichever page is cut off, zeroed or scribbled on, the store is refused or is whole", async () => {
  const { folder, contents } = await usedStore();
  const whole = readFileSync(storeFile(folder));
  const roll = dice(1);
  const outcomes = { refused: 0, whole: 0 };
  for (let at = 0; at < whole.length; at += PAGE) {
    const flipped = (offset) => Buffer.from(whole).fill(whole[offset] ^ (1 << roll(8)), offset, offset + 1);
    const noise = Buffer.from(Array.from({ length: 64 }, () => roll(256)));
    for (const damaged of [
      whole.subarray(0, at),
      Buffer.from(whole).fill(0, at, at + PAGE),
      Buffer.from(whole).fill(noise, at + 24, at + PAGE),
      flipped(at + roll(24)),
      flipped(at + PAGE - 1 - roll(200)),
    ]) {
      writeFileSync(storeFile(folder), damaged);
      try {
        checkAtStartUp(folder);
      } catch (error) {
        expect(error).toBeInstanceOf(DataFolderError);
        outcomes.refused++;
        continue;
      }
      const store = await openStore(folder);
      expect(contentsOf(store)).toEqual(contents);
      await store.close();
      outcomes.whole++;
    }
  }
  expect(Math.min(outcomes.refused, outcomes.whole)).toBeGreaterThan(10);
});

test("a store that has only been used is never taken for damaged", async () => {
  const folder = scratchFolder();
  const store = await openStore(folder);
  const roll = dice(2);
  for (let round = 0; round < 60; round++) {
    const changes = Array.from({ length: roll(200) }, () =>
      roll(60) < round
        ? remove(1, 1 + roll(300))
        : add(1, 1 + roll(300), Buffer.alloc(roll(5) ? roll(1500) : roll(30_000))),
    );
    await commit(store, [saveQueue(1), ...changes]);
    expect(() => checkAtStartUp(folder)).not.toThrow();
  }
});

describe("in a deep backlog", () => {
  async function deepStore() {
    const folder = scratchFolder();
    const store = await openStore(folder);
    const adds = Array.from({ length: 20 }, (_, at) => add(1, at + 1, bodyOf(at + 1, 2 ** 20)));
    const cheeses = Array.from({ length: 100 }, (_, at) => add(2, at + 1, at === 0 ? "cheddar" : bodyOf(0, 1000)));
    const unshared = Array.from({ length: 1200 }, (_, at) => add(1, at + 21, bodyOf(0, 15_000)));
    await commit(store, [saveQueue(1), saveQueue(2, "käse"), ...adds, ...unshared, ...cheeses]);
    await store.close();
    return folder;
  }

  test("a changed body is not seen at start-up, but when it is read", async () => {
    const folder = await deepStore();
    // Shared bodies are kept, and checked, in the order of their checksums.
    const [intact, changed] = Array.from({ length: 20 }, (_, at) => [at + 1, crc32(bodyOf(at + 1, 2 ** 20))])
      .sort(([, one], [, other]) => one - other)
      .slice(-2)
      .map(([sequence]) => sequence);
    scribbleOn(folder, `<message ${changed}>`);
    const store = await openStore(folder);
    expect(() => store.message(1, changed)).toThrow(DamagedMessage);
    expect(String(store.message(1, intact))).toBe(bodyOf(intact, 2 ** 20));
  });

  test("start-up still reads the head of the next queue", async () => {
    const folder = await deepStore();
    scribbleOn(folder, "cheddar");
    expect(await refusal(folder)).toContain('message 1 in "käse"');
  });
});

test.each([
  ["reply.key", "", "has a damaged reply.key; delete that file"],
  ["reply.key", "0123abc", "has a damaged reply.key; delete that file"],
  ["definitions.json", "", "has a definitions.json that this Homeward cannot read; restore it, or start once with"],
  ["definitions.json", '{ "format": 1, "amendments": { "que', "cannot read"],
  ["definitions.json", "null", "cannot read"],
  ["definitions.json", '{ "format": 2 }', "was written by a newer Homeward (format 2; this one reads format 1)"],
])("a %s of %j stops start-up, and is left as it is", async (name, text, explanation) => {
  const data = scratchFolder();
  writeFileSync(join(data, name), text);
  await expect(startBroker({ port: 0, httpPort: 0, data })).rejects.toThrow(explanation);
  expect(readFileSync(join(data, name), "utf8")).toBe(text);
});

test.each(['{"format":1,"edi', "null", "{}"])("a cluster's record of %j is called damaged, and left", async (text) => {
  const kv = new MemoryKv();
  await kv.write("charter", text, 0);
  await expect(createClusterRecord(kv, () => "new")).rejects.toThrow("record in NATS is damaged; restore its bucket");
  expect((await kv.read("charter")).value).toBe(text);
});

test.each([
  ["older header seem the later", Math.min, 2n],
  ["later header seem the older", Math.max, -2n],
])("a change that makes the %s is refused, or the last commit would be lost", async (_, pick, change) => {
  const { folder } = await usedStore();
  alter(folder, (bytes) => {
    const places = [152, bytes.readUInt32LE(48) + 152];
    const transactions = places.map((at) => bytes.readUInt32LE(at));
    const at = places[transactions.indexOf(pick(...transactions))];
    bytes.writeBigUInt64LE(bytes.readBigUInt64LE(at) + change, at);
    return bytes;
  });
  await expect(openStore(folder)).rejects.toThrow("one of its two headers is wrong");
});

import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { add, commit, openStore, remove, saveQueue, scratchFolder } from "./support.ts";

const MIB = 2 ** 20;
const QUEUES = Array.from({ length: 300 }, (_, index) => index + 1);

const sizeOf = (folder) => readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);

async function storeWithQueues(folder) {
  const store = await openStore(folder);
  await commit(
    store,
    QUEUES.map((id) => saveQueue(id, `q${id}`)),
  );
  return store;
}

test("a body that 300 queues take is stored once, and lasts until the last of them lets it go", async () => {
  const [folder, body] = [scratchFolder(), Buffer.alloc(MIB, "tea")];
  const first = await storeWithQueues(folder);
  await commit(
    first,
    QUEUES.map((id) => add(id, 1, body)),
  );
  await first.close();
  expect(sizeOf(folder)).toBeLessThan(5 * MIB);

  const second = await openStore(folder);
  await commit(
    second,
    QUEUES.slice(1).map((id) => remove(id, 1)),
  );
  await second.close();
  const third = await openStore(folder);
  expect([third.message(1, 1).equals(body), third.message(2, 1)]).toEqual([true, undefined]);
});

test("a large body is stored once though queues take copies of it at different times", async () => {
  const folder = scratchFolder();
  const store = await storeWithQueues(folder);
  for (const id of QUEUES.slice(0, 20)) await commit(store, [add(id, 1, Buffer.alloc(MIB, "tea"))]);
  await store.close();
  expect(sizeOf(folder)).toBeLessThan(5 * MIB);
});

test("the room of a shared body is used again once no queue has it", async () => {
  const folder = scratchFolder();
  const store = await storeWithQueues(folder);
  for (let sequence = 1; sequence <= 12; sequence++) {
    const body = Buffer.alloc(2 * MIB, sequence);
    await commit(store, [add(1, sequence, body), add(2, sequence, body)]);
    await commit(store, [remove(1, sequence), { kind: "remove-queue", queueId: 2 }, saveQueue(2)]);
  }
  await store.close();
  expect(sizeOf(folder)).toBeLessThan(14 * MIB);
});

test("two bodies with the same size and checksum stay apart", async () => {
  // Any bytes that are followed by their own CRC have the same CRC.
  const [one, other] = ["tea", "jam"].map((fill) => {
    const body = Buffer.alloc(20_000, fill);
    body.writeUInt32LE(crc32(body.subarray(0, -4)), body.length - 4);
    return body;
  });
  expect(crc32(one)).toBe(crc32(other));
  const store = await storeWithQueues(scratchFolder());
  await commit(store, [add(1, 1, one), add(1, 2, other)]);
  await commit(store, [add(1, 3, other)]);
  expect([1, 2, 3].map((sequence) => store.message(1, sequence).toString("utf8", 0, 3))).toEqual(["tea", "jam", "jam"]);
});

test("copies that differ only before their large body share it, and each keeps its own start", async () => {
  const [folder, body] = [scratchFolder(), Buffer.alloc(MIB, "tea")];
  const copyFor = (id) => Buffer.concat([Buffer.from(`from queue ${id}`), body]);
  const first = await storeWithQueues(folder);
  for (const id of QUEUES.slice(0, 10)) await commit(first, [{ ...add(id, 1, copyFor(id)), body }]);
  expect(first.message(10, 1).equals(copyFor(10))).toBe(true);
  await first.close();
  expect(sizeOf(folder)).toBeLessThan(5 * MIB);
  expect((await openStore(folder)).message(7, 1).equals(copyFor(7))).toBe(true);
});

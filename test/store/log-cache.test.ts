import { readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { prepareCacheFolder } from "../../src/store/jetstream/cache-folder.ts";
import { LmdbTables } from "../../src/store/lmdb/lmdb-tables.ts";
import { DamagedMessage } from "../../src/store/store.ts";
import { dump, FakeLog, openOn } from "./fake-log.ts";
import { add, commit, remove, saveQueue, scratchFolder, sequences } from "./support.ts";

const KIB = 1024;
const SMALL = { slackBytes: 4 * KIB, stepBytes: 4 * KIB, checkpointBytes: 8 * KIB };
const bodyOf = (sequence, bytes = KIB) => String(sequence).padEnd(bytes, ".");
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

async function withBacklog(count, options = {}, onFenced = undefined) {
  const log = new FakeLog(16 * KIB);
  const store = await openOn(log, { ...SMALL, ...options }, onFenced);
  await commit(store, [saveQueue(1)]);
  for (const sequence of upTo(count)) await commit(store, [add(1, sequence, bodyOf(sequence))]);
  return { log, store };
}

/** A folder that cannot be created until `mend` is called. */
function blockedFolder() {
  const file = join(scratchFolder(), "file");
  writeFileSync(file, "");
  return { cacheFolder: join(file, "data"), mend: () => rmSync(file) };
}

test("a backlog leaves memory, in its holder and in a successor, and no file shows in the folder", async () => {
  const cacheFolder = scratchFolder();
  const { log, store } = await withBacklog(300, { cacheFolder });
  const successor = await openOn(log, { ...SMALL, cacheFolder });
  for (const each of [store, successor]) {
    expect(each.memoryBytes).toBeLessThan(75 * KIB);
    expect(each.totals.cacheBytes).toBeGreaterThan(300 * KIB);
    expect(upTo(300).map((sequence) => each.message(1, sequence).toString())).toEqual(upTo(300).map((n) => bodyOf(n)));
  }
  expect(readdirSync(cacheFolder)).toEqual([]);
});

test("a body for 300 queues is in the log once, is copied forward once, and goes with its last entry", async () => {
  const { log, store } = await withBacklog(0);
  const body = Buffer.alloc(100 * KIB, "x");
  await commit(
    store,
    upTo(300).map((id) => add(id + 1, 1, body)),
  );
  expect(log.sizeBytes).toBeLessThan(130 * KIB);
  const { last } = log;
  for (const sequence of upTo(60))
    await commit(store, [add(1, sequence, bodyOf(sequence, 8 * KIB)), remove(1, sequence)]);
  await nextTurn();
  expect(log.first).toBeGreaterThan(last);
  expect(log.sizeBytes).toBeLessThan(270 * KIB);

  const successor = await openOn(log, SMALL);
  expect(upTo(300).every((id) => successor.message(id + 1, 1).equals(body))).toBe(true);
  await commit(
    successor,
    upTo(300).map((id) => remove(id + 1, 1)),
  );
  await nextTurn();
  expect(log.sizeBytes).toBeLessThan(SMALL.slackBytes);
});

test("a cache that cannot be written refuses messages with the cause, takes removals, and recovers", async () => {
  const { cacheFolder, mend } = blockedFolder();
  const { log, store } = await withBacklog(0, { cacheFolder });
  await commit(
    store,
    upTo(20).map((sequence) => add(1, sequence, bodyOf(sequence))),
  );
  await expect(commit(store, [add(1, 21)])).rejects.toThrow(/the cache in .* cannot be written: ENOTDIR/);
  await commit(store, [remove(1, 1)]);
  await store.verify();
  expect(store.stallReason?.message).toMatch(/cannot be written/);
  expect(store.message(1, 2).toString()).toBe(bodyOf(2));

  const { last } = log;
  await expect(openOn(log, { ...SMALL, cacheFolder })).rejects.toThrow(/cannot be written/);
  expect(log.last, "an opener without a cache does not fence the holder").toBe(last);

  mend();
  await store.verify();
  await commit(store, [add(1, 22)]);
  expect(sequences(await openOn(log), 1)).toEqual([...upTo(20).slice(1), 22]);
});

test("a damaged cache ends the store before anything is done about the message, which the log has whole", async () => {
  const [onFenced, onCacheFailure] = [vi.fn(), vi.fn()];
  const { log, store } = await withBacklog(20, { onCacheFailure }, onFenced);
  const get = vi.spyOn(LmdbTables.prototype, "get").mockImplementationOnce(() => {
    throw new DamagedMessage();
  });
  onTestFinished(() => get.mockRestore());
  expect(() => store.message(1, 1)).toThrow(DamagedMessage);
  await expect(commit(store, [remove(1, 1)])).rejects.toThrow(/the cache in .* cannot be read/);
  expect([onFenced.mock.calls.length, onCacheFailure.mock.calls.length]).toEqual([1, 1]);
  expect((await openOn(log)).message(1, 1).toString()).toBe(bodyOf(1));
});

test("a write-back goes in bounded commits, and is refused until the last, though the log has grown past its position", async () => {
  const { log, store } = await withBacklog(0);
  const shared = Buffer.alloc(2 * KIB, "s");
  const older = log.copy();
  await commit(store, [add(0, 1, shared), add(2, 1, shared), ...upTo(40).map((n) => add(1, n, bodyOf(n)))]);
  const [whole, knownPosition] = [dump(store), store.logState.position];
  log.revertTo(older);
  const stages = [];
  log.carry = async (call, effect) => {
    if (call === "append") stages.push(log.copy());
    return effect();
  };
  await commit(store, []);
  expect(Math.max(...Array.from(log.records.values(), ({ length }) => length))).toBeLessThan(6 * KIB);
  expect(dump(await openOn(log.copy(), { knownPosition }))).toBe(whole);

  const unfinished = stages.at(-2);
  expect(unfinished.last).toBeGreaterThan(knownPosition);
  await expect(openOn(unfinished)).rejects.toThrow("lost its last commits");
  await store.close();
  await openOn(unfinished, { ...SMALL, knownPosition, copy: store.logState });
  expect(dump(await openOn(unfinished, { knownPosition }))).toBe(whole);
});

test("a folder that cannot hold a cache is refused with the cause", async () => {
  await expect(prepareCacheFolder(blockedFolder().cacheFolder)).rejects.toThrow(
    /The data folder .* cannot be created, because part of its path is a file/,
  );
});

test("a start removes a cache file that a killed process left, but not one that is being opened", async () => {
  const folder = scratchFolder();
  for (const name of ["nats-cache-left", "nats-cache-opening", "other"]) writeFileSync(join(folder, name), "");
  for (const name of ["nats-cache-left", "other"]) utimesSync(join(folder, name), 0, 0);
  await prepareCacheFolder(folder);
  expect(readdirSync(folder)).toEqual(["nats-cache-opening", "other"]);
});

test("a backlog that is consumed in order is released, and less than half of it is copied forward", async () => {
  const { log, store } = await withBacklog(300);
  const append = vi.spyOn(log, "append");
  for (const sequence of upTo(300)) await commit(store, [remove(1, sequence)]);
  await nextTurn();
  expect(append.mock.calls.reduce((sum, [record]) => sum + record.length, 0)).toBeLessThan(150 * KIB);
  expect(log.sizeBytes).toBeLessThan(2 * SMALL.slackBytes);
});

test("consuming a few large messages frees their room in the cache, though no checkpoint is due", async () => {
  const { store } = await withBacklog(0);
  for (const sequence of upTo(4)) await commit(store, [add(1, sequence, bodyOf(sequence, 100 * KIB))]);
  for (const sequence of upTo(4)) await commit(store, [remove(1, sequence)]);
  await nextTurn();
  await store.verify();
  expect(store.totals.cacheBytes).toBeLessThan(100 * KIB);
});

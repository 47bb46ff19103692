import { cpSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LABEL_BYTES } from "../../src/store/local/log-label.ts";
import { openLocalStore } from "../../src/store/local/open.ts";
import { applied, modelOf, randomCommits } from "./model.ts";
import {
  add,
  commit,
  dice,
  openStore,
  refusal,
  remove,
  saveQueue,
  scratchFolder,
  sequences,
  storeFile,
} from "./support.ts";

// test/power-cut cuts the power after every system call, LMDB's among them. These need no more than Node.

const SECTOR_BYTES = 512;
const logFile = (folder: string) => join(folder, "homeward.wal");

/** The folder of an open store, as a crash would leave it. Reading a lock file would drop this process's lock. */
function afterCrash(folder: string, alterLog?: (bytes: Buffer) => void) {
  const copy = scratchFolder();
  cpSync(storeFile(folder), storeFile(copy));
  const log = readFileSync(logFile(folder));
  alterLog?.(log);
  writeFileSync(logFile(copy), log);
  return copy;
}

async function storeWith(...bodies: string[]) {
  const folder = scratchFolder();
  const store = await openStore(folder);
  await commit(store, [saveQueue(1)]);
  for (const [at, body] of bodies.entries()) await commit(store, [add(1, at + 1, body)]);
  return { folder, store };
}

const wipe = (text: string) => (log: Buffer) => log.fill(0, log.indexOf(text), log.indexOf(text) + 1);

describe("after a crash", () => {
  test("a commit is there whole or not at all, whichever of its sectors were written over an older generation", async () => {
    const roll = dice(1);
    const folder = scratchFolder();
    const earlier = await openStore(folder);
    for (const changes of randomCommits(roll, 12)) await commit(earlier, changes);
    await earlier.close();
    const store = await openStore(folder);
    await commit(store, [saveQueue(1)]);

    const outcomes = new Set();
    for (const changes of randomCommits(roll, 10, 1000)) {
      const [model, before] = [modelOf(store), readFileSync(logFile(folder))];
      await commit(store, changes);
      let isWhole: boolean;
      const cut = afterCrash(folder, (log) => {
        const written = Buffer.from(log);
        for (let at = 0; at < log.length; at += SECTOR_BYTES)
          if (roll(5) === 0) before.copy(log, at, at, at + SECTOR_BYTES);
        isWhole = log.equals(written);
      });
      expect(modelOf(await openStore(cut))).toEqual(isWhole ? applied(model, changes) : model);
      outcomes.add(isWhole);
    }
    expect(outcomes.size).toBe(2);
  });

  test("a torn last record is dropped, and a shorter one takes its place", async () => {
    const { folder } = await storeWith("first", "torn".padEnd(2000));
    const cut = afterCrash(folder, wipe("torn"));
    const store = await openStore(cut);
    expect(sequences(store, 1)).toEqual([1]);
    await commit(store, [add(1, 3)]);
    expect(sequences(await openStore(afterCrash(cut)), 1)).toEqual([1, 3]);
  });

  test.each([
    ["a changed byte", wipe("second")],
    ["a sector of zeros", (log: Buffer) => log.fill(0, 0, SECTOR_BYTES)],
    ["a wrong length", (log: Buffer) => log.writeUInt32BE(2 ** 31, LABEL_BYTES)],
  ])("%s before the last record refuses the start, and the log is left as it is", async (_, damage) => {
    const { folder } = await storeWith("first", "second".padEnd(2000), "third");
    const cut = afterCrash(folder, damage);
    const log = readFileSync(logFile(cut));
    expect(await refusal(cut)).toMatch(/the log's record at byte \d+ is not as it was written.*--salvage/);
    expect(readFileSync(logFile(cut)).equals(log)).toBe(true);
  });

  test.each([
    ["is missing", rmSync, "lacks homeward.wal"],
    ["has been cut short", truncateSync, "the log has been cut short"],
    ["is all zeros", (path) => writeFileSync(path, readFileSync(path).fill(0)), "the log has been wiped"],
  ])("a log that %s refuses the start", async (_, lose, explanation) => {
    const cut = afterCrash((await storeWith("first")).folder);
    lose(logFile(cut));
    expect(await refusal(cut)).toContain(explanation);
  });

  test.each([
    ["older", 1, 0],
    ["newer", 0, 1],
  ])("a log that is one checkpoint %s than the store refuses the start", async (_, storeTime, logTime) => {
    const folder = scratchFolder();
    const store = await openLocalStore(folder, 1000);
    onTestFinished(() => store.close());
    await commit(store, [saveQueue(1)]);
    const earlier = afterCrash(folder);
    await commit(store, [add(1, 1, "brings a checkpoint".padEnd(1000))]);
    await commit(store, [saveQueue(2, "overwrites the earlier records".padEnd(60)), saveQueue(3)]);
    await commit(store, [{ kind: "note", key: "last", value: "record" }]);
    const copies = [earlier, afterCrash(folder)];
    cpSync(logFile(copies[logTime]), logFile(copies[storeTime]));
    expect(await refusal(copies[storeTime])).toMatch(/holds a damaged homeward.wal.*--salvage/);
  });

  test("a lock file that was never synced is made anew", async () => {
    const cut = afterCrash((await storeWith("first")).folder);
    writeFileSync(join(cut, "owner.mdb"), Buffer.alloc(8192));
    expect(sequences(await openStore(cut), 1)).toEqual([1]);
  });
});

/** The next write reaches the file, and then its sync fails. */
async function failNextSync(folder: string) {
  const handle = await open(logFile(folder));
  await handle.close();
  const { writev } = Object.getPrototypeOf(handle);
  const spy = vi.spyOn(Object.getPrototypeOf(handle), "writev").mockImplementationOnce(async function (...given) {
    await writev.apply(this, given);
    throw Object.assign(new Error("i/o error"), { code: "EIO" });
  });
  onTestFinished(() => spy.mockRestore());
}

test("a commit whose sync failed is refused and does not come back, and the next one succeeds", async () => {
  const { folder, store } = await storeWith("first");
  await failNextSync(folder);
  await expect(commit(store, [remove(1, 1), add(1, 2, "refused")])).rejects.toThrow("the disk is full or failing");
  expect(sequences(store, 1)).toEqual([1]);
  expect(sequences(await openStore(afterCrash(folder)), 1)).toEqual([1]);

  await commit(store, [add(1, 3)]);
  expect(sequences(await openStore(afterCrash(folder)), 1)).toEqual([1, 3]);
});

test.each([
  ["the next commit", (store) => expect(commit(store, [add(1, 2)])).rejects.toThrow("must be restarted")],
  ["a clean stop", (store) => store.close()],
])("what a log held when it was deleted under an open store is saved by %s", async (_, action) => {
  const { folder, store } = await storeWith("accepted");
  rmSync(logFile(folder));
  await action(store);
  const copy = scratchFolder();
  cpSync(storeFile(folder), storeFile(copy));
  expect(sequences(await openStore(copy), 1)).toEqual([1]);
});

test("a commit that cannot be encoded does not let the next one overtake a checkpoint", async () => {
  const folder = scratchFolder();
  const store = await openLocalStore(folder, 1000);
  onTestFinished(() => store.close());
  await commit(store, [saveQueue(1), add(1, 1, "brings a checkpoint".padEnd(1000))]);
  await expect(commit(store, [add(1, 2 ** 48)])).rejects.toThrow(RangeError);
  await commit(store, [remove(1, 1)]);
  await commit(store, [add(1, 2)]);
  expect(sequences(store, 1)).toEqual([2]);
  expect(sequences(await openStore(afterCrash(folder)), 1)).toEqual([2]);
});

test("a message that is consumed before the next checkpoint never reaches LMDB", async () => {
  const { folder, store } = await storeWith("fleeting", "fleeting and large".padEnd(20_000), "lasting");
  await commit(store, [remove(1, 1), remove(1, 2)]);
  await store.close();
  const file = readFileSync(storeFile(folder));
  expect([file.includes("fleeting"), file.includes("lasting")]).toEqual([false, true]);
});

import { statSync, symlinkSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { explainFailure } from "../../src/store/data-folder.ts";
import { openLocalStore } from "../../src/store/local/open.ts";
import {
  add,
  commit,
  entry,
  openStore,
  refusal,
  remove,
  saveQueue,
  scratchFolder,
  sequences,
  storeFile,
} from "./support.ts";

describe("commits", () => {
  test("are there when the store is opened again", async () => {
    const folder = scratchFolder();
    const queue = { id: 1, name: "orders", deliveryHorizon: 256 };
    const first = await openStore(folder);
    await commit(first, [{ kind: "save-queue", queue }, add(1, 1), add(1, 2, "jam")]);
    await commit(first, [remove(1, 1)]);
    await first.close();

    const second = await openStore(folder);
    expect([...second.queues()]).toEqual([queue]);
    expect([...second.entries(1)]).toEqual([entry(2)]);
    expect(String(second.message(1, 2))).toBe("jam");
  });

  test("look at each change a few times only, however many queues they remove", async () => {
    let looks = 0;
    const removals = Array.from({ length: 200 }, (_, queueId) => ({
      queueId,
      get kind() {
        looks++;
        return "remove-queue" as const;
      },
    }));
    await commit(await openStore(), removals);
    expect(looks).toBeLessThan(10 * removals.length);
  });

  test("finish before the store closes, and fail after", async () => {
    const folder = scratchFolder();
    const store = await openStore(folder);
    await Promise.all([commit(store, [saveQueue(1), add(1, 1)]), store.close()]);
    await expect(commit(store, [add(1, 2)])).rejects.toThrow("The store is closed");
    expect(sequences(await openStore(folder), 1)).toEqual([1]);
  });

  test("store nothing when one change cannot be encoded", async () => {
    const store = await openStore();
    await expect(commit(store, [add(1, 1), add(1, 2 ** 48)])).rejects.toThrow(RangeError);
    await commit(store, [add(1, 3)]);
    expect(sequences(store, 1)).toEqual([3]);
  });

  test("cap a delivery count at the most that AMQP can carry", async () => {
    const store = await openStore();
    await commit(store, [add(1, 1), { kind: "update", queueId: 1, entry: entry(1, { deliveryCount: 2 ** 32 }) }]);
    expect([...store.entries(1)]).toEqual([entry(1, { deliveryCount: 2 ** 32 - 1 })]);
  });

  test("reuse the space of removed messages", async () => {
    const folder = scratchFolder();
    const store = await openStore(folder);
    const message = Buffer.alloc(100_000);
    for (let sequence = 1; sequence <= 100; sequence++) {
      await commit(store, [add(1, sequence, message), remove(1, sequence - 1)]);
      store.message(1, sequence);
    }
    expect(statSync(storeFile(folder)).size).toBeLessThan(20 * message.length);
  });
});

describe("the data folder", () => {
  test("is created when missing, private to its user, whatever its name", async () => {
    const folder = join(scratchFolder(), "my brokers", "café.v1.data");
    await openStore(folder);
    expect(statSync(storeFile(folder)).isFile()).toBe(true);
    expect(statSync(folder).mode & 0o777).toBe(0o700);
  });

  test("may hold other files", async () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, "notes.txt"), "mine");
    await expect(openStore(folder)).resolves.toBeDefined();
  });

  test("goes to just one of two opens in a process, under any name", async () => {
    const folder = scratchFolder();
    const link = join(scratchFolder(), "link");
    symlinkSync(folder, link);
    const outcomes = await Promise.allSettled([openStore(folder), openStore(link)]);
    expect(outcomes.map((outcome) => outcome.status).sort()).toEqual(["fulfilled", "rejected"]);
  });

  test("cannot be a file, or lie below one", async () => {
    const file = join(scratchFolder(), "file");
    writeFileSync(file, "");
    expect(await refusal(file)).toBe(
      "The data folder FOLDER is a file, not a folder; move the file or choose another folder.",
    );
    expect(await refusal(join(file, "data"))).toContain("FOLDER cannot be created, because part of its path is a file");
  });

  test.each(["EACCES", constants.errno.EACCES])("is called unwritable on error code %s", (code) => {
    const error = explainFailure("/data", Object.assign(new Error("denied"), { code }));
    expect(error.message).toContain("The data folder /data is not writable; let this user write to it");
  });
});

test("the overrun flag outlasts the store's closing, until it is lowered", async () => {
  const folder = scratchFolder();
  const seen = [];
  for (const action of ["raise", "lower", "lower"]) {
    const store = await openLocalStore(folder);
    seen.push(store.overrun.isRaised);
    store.overrun[action]();
    await store.close();
  }
  expect(seen).toEqual([false, true, false]);
});

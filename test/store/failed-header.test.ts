import { closeSync, fstatSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { homeward } from "../support/processes.ts";
import { add, commit, openStore, refusal, remove, saveQueue, scratchFolder, sequences, storeFile } from "./support.ts";

/** LMDB opens its file a second time, for the header alone. This puts a read-only descriptor in that one's place. */
function failHeaderWrites(file: string) {
  const { dev, ino } = statSync(file);
  const isOnFile = (descriptor) => {
    try {
      const found = fstatSync(descriptor);
      return found.dev === dev && found.ino === ino;
    } catch {
      return false;
    }
  };
  const header = Array.from({ length: 1024 }, (_, n) => n).findLast(isOnFile);
  closeSync(header);
  const opened = [];
  while (!(opened.at(-1) >= header)) opened.push(openSync(file, "r"));
  expect(opened.pop()).toBe(header);
  for (const descriptor of opened) closeSync(descriptor);
}

test("a store whose header could not be written refuses every commit, closes, and loses nothing", async () => {
  const folder = scratchFolder();
  const store = await openStore(folder);
  await commit(store, [saveQueue(1), add(1, 1), add(1, 2)]);
  await commit(store, [remove(1, 1)]);
  failHeaderWrites(storeFile(folder));

  // This one is safe in the log, and is large enough to be followed by a checkpoint.
  await commit(store, [add(1, 3, Buffer.alloc(2 * 2 ** 20))]);
  await expect(commit(store, [remove(1, 2)])).rejects.toThrow(/must be restarted/);
  await expect(commit(store, [add(1, 4)])).rejects.toThrow(/must be restarted/);
  expect(store.freeBytes()).toBeGreaterThan(0);
  await store.close();

  // LMDB has taken back only part of the header, which a start cannot tell from damage.
  expect(await refusal(folder)).toMatch(/one of its two headers is wrong.*--salvage/);
  const salvaged = join(scratchFolder(), "salvaged");
  await homeward(["backup", "--salvage", "--data", folder, salvaged]);
  expect(sequences(await openStore(salvaged), 1)).toEqual([2, 3]);
});

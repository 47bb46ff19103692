import { linkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { open } from "lmdb";
import { expect, onTestFinished, test } from "vitest";
import { readSnapshots } from "../../src/store/snapshots/snapshots.ts";
import { bodiesIn } from "./damage-support.ts";
import { fakeFs } from "./fake-fs.ts";
import { add, commit, openStore, remove, saveQueue, scratchFolder, storeFile } from "./support.ts";

const lockFileFails = (code) => () =>
  fakeFs("accessSync", () => {
    throw Object.assign(new Error(code), { code });
  });

/** Holds the folder's lock under this process's id, as a broker in another container may. */
function ownedByNamesake(view) {
  writeFileSync(`${storeFile(view)}-lock`, "");
  const lock = open({ path: join(view, "owner.mdb"), overlappingSync: false });
  const claim = lock.useReadTransaction();
  onTestFinished(() => {
    claim.done();
    return lock.close();
  });
}

/** A store that is open, and another folder that shows the same file. */
async function seenFromElsewhere(fault) {
  const [folder, view] = [scratchFolder(), scratchFolder()];
  const store = await openStore(folder);
  await commit(store, [saveQueue(1), add(1, 1, "first")]);
  linkSync(storeFile(folder), storeFile(view));
  linkSync(join(folder, "homeward.wal"), join(view, "homeward.wal"));
  fault(view);
  return { store, view };
}

const CASES = [
  { fault: lockFileFails("EROFS"), cause: "homeward.mdb-lock is on a read-only mount" },
  { fault: lockFileFails("EACCES"), cause: "homeward.mdb-lock is not writable" },
  { fault: ownedByNamesake, cause: "both have the process id" },
  { fault: () => {}, cause: "homeward.mdb-lock is missing" },
];

test.each(CASES)("where $cause, a store that is not being written is read", async ({ fault }) => {
  const { view } = await seenFromElsewhere(fault);
  expect(await readSnapshots([view], bodiesIn)).toEqual([["first"]]);
});

test.each(CASES)("where $cause, a busy store is refused, and not called damaged", async ({ fault, cause }) => {
  const { store, view } = await seenFromElsewhere(fault);
  const damage = [];
  const readLate = async (snapshot) => {
    for (let n = 1; n < 10; n++) await commit(store, [remove(1, n), add(1, n + 1, Buffer.alloc(600_000, n))]);
    return bodiesIn(snapshot);
  };
  await expect(readSnapshots([view], readLate)).rejects.toThrow(cause);
  await expect(readSnapshots([view], readLate, (found) => damage.push(found))).rejects.toThrow(cause);
  expect(damage).toEqual([]);
});

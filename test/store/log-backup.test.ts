import { cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { backUp, checkThoroughly } from "../../src/server/data-folder/backup.ts";
import { entryKey } from "../../src/store/layouts.ts";
import { UncountedLoss } from "../../src/store/lmdb/reading/damage.ts";
import { LABEL_BYTES } from "../../src/store/local/log-label.ts";
import { openLocalStore } from "../../src/store/local/open.ts";
import { homeward } from "../support/processes.ts";
import { times } from "../support/scene.ts";
import { socketBroker, take } from "../support/socket-broker.ts";
import { alter, bodyOf, contentsOf, scribbleOn, writeRaw } from "./damage-support.ts";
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

const newPath = () => join(scratchFolder(), "backup");
const logFile = (folder) => join(folder, "homeward.wal");
const [OLD_SHARED, NEW_SHARED] = ["old", "new"].map((age) => Buffer.from(`<${age} shared>`.padEnd(20_000, ".")));

/** The files of a store whose broker was killed: a checkpoint, and then a log with every kind of change. */
async function killedStore() {
  const [running, folder] = [scratchFolder(), scratchFolder()];
  const earlier = await openStore(running);
  await commit(earlier, [
    ...[saveQueue(1), saveQueue(2, "audit"), saveQueue(3, "removed")],
    ...[add(1, 1, "consumed"), add(1, 2, "retried"), add(1, 3, OLD_SHARED), add(3, 1, OLD_SHARED)],
  ]);
  await earlier.close();
  const store = await openStore(running);
  for (const changes of [
    [remove(1, 1), { kind: "update", queueId: 1, entry: entry(2, { sizeBytes: 7, deliveryCount: 3 }) }],
    [{ kind: "remove-queue", queueId: 3 }, { kind: "note", key: "identity", value: "me" }, add(2, 1, OLD_SHARED)],
    [saveQueue(4, "<late queue>"), add(1, 4, NEW_SHARED)],
    [add(4, 1, "in the late queue"), add(2, 2, NEW_SHARED), add(1, 5, "last")],
  ])
    await commit(store, changes);
  for (const file of [storeFile, logFile]) cpSync(file(running), file(folder));
  return { folder, contents: contentsOf(store) };
}

function changeLog(folder, change) {
  writeFileSync(logFile(folder), change(readFileSync(logFile(folder))));
}

const flipping = (find) => (bytes) => bytes.fill(bytes[find(bytes)] ^ 1, find(bytes), find(bytes) + 1);

async function salvage(folder) {
  const [target, damage] = [newPath(), []];
  const copied = await backUp(folder, target, (found) => damage.push(found));
  await checkThoroughly(target);
  return { ...copied, damage, store: await openStore(target) };
}

test("a check and a backup take in the log, and leave the folder as it was", async () => {
  const [{ folder, contents }, backup] = [await killedStore(), newPath()];
  const files = () => readdirSync(folder).map((name) => [name, statSync(join(folder, name)).mtimeMs]);
  const before = files();
  expect(await checkThoroughly(folder)).toBe(7);
  expect(await backUp(folder, backup)).toEqual({ messages: 7, expected: 7 });
  expect(files()).toEqual(before);
  expect(readdirSync(backup)).toEqual(["homeward.mdb", "stores.json"]);
  expect(contentsOf(await openStore(backup))).toEqual(contents);
});

test("a backup has a shared body once, whether the log or the checkpoint had it", async () => {
  const [folder, backup] = [scratchFolder(), newPath()];
  const store = await openStore(folder);
  await commit(
    store,
    times(50, (id) => saveQueue(id, `subscription ${id}`)),
  );
  for (let sequence = 1; sequence <= 3; sequence++) {
    const body = Buffer.alloc(2 ** 20, sequence);
    await commit(
      store,
      times(50, (id) => add(id, sequence, body)),
    );
  }
  expect(await backUp(folder, backup)).toMatchObject({ messages: 150 });
  expect(statSync(storeFile(backup)).size).toBeLessThan(3.5 * 2 ** 20);
  const copy = await openStore(backup);
  expect([1, 2, 3].map((sequence) => copy.message(49, sequence).at(-1))).toEqual([1, 2, 3]);
});

test("a backup is of one instant in all stores, while they append and checkpoint", async () => {
  const data = scratchFolder();
  // Each store checkpoints every few commits, and at other times than its neighbours.
  const stores = await Promise.all(
    ["A", "B", "C"].map((engine, index) => openLocalStore(join(data, "engines", engine), 3000 + 4000 * index)),
  );
  for (const store of stores) await commit(store, [saveQueue(1), add(1, 1)]);
  let [isBusy, last] = [true, 1];
  const writing = (async () => {
    for (; isBusy; last++) {
      const changes = [add(1, last + 1, bodyOf(last + 1)), ...(last > 20 ? [remove(1, last - 20)] : [])];
      for (const store of stores) await commit(store, changes);
    }
    for (const store of stores) await store.close();
  })();
  const backups = times(2, newPath);
  const results = await Promise.all(backups.map((backup) => homeward(["backup", "--data", data, backup])));
  isBusy = false;
  await writing;
  expect(results).toMatchObject(times(2, () => ({ code: 0, stderr: "" })));
  for (const backup of backups) {
    const held = [];
    for (const engine of "ABC") held.push(sequences(await openStore(join(backup, "engines", engine)), 1));
    const [a, b, c] = held.map((all) => all.at(-1));
    expect([`0 0`, `1 0`, `0 1`]).toContain(`${a - b} ${b - c}`);
    for (const all of held) expect(all).toEqual(times(Math.min(21, all.at(-1)), (n) => all.at(-1) - n).reverse());
  }
});

test("a last record that was torn is no damage", async () => {
  const { folder } = await killedStore();
  changeLog(
    folder,
    flipping((bytes) => bytes.indexOf("last")),
  );
  expect(await checkThoroughly(folder)).toBe(4);
});

describe("a log that is damaged", () => {
  test.each([
    ["a body", (bytes) => bytes.indexOf("<new shared>")],
    ["its first length", () => LABEL_BYTES],
    ["its first nonce", () => LABEL_BYTES + 12],
  ])("in %s fails a start, a check and a backup", async (_, find) => {
    const { folder } = await killedStore();
    changeLog(folder, flipping(find));
    const message = /holds a damaged homeward.wal \(the log's record at byte \d+ .*backup --salvage/;
    await expect(checkThoroughly(folder)).rejects.toThrow(message);
    await expect(backUp(folder, newPath())).rejects.toThrow(message);
    expect(await refusal(folder)).toMatch(message);
  });

  test("is salvaged beyond the damage, but for a message whose body was there", async () => {
    const { folder } = await killedStore();
    changeLog(
      folder,
      flipping((bytes) => bytes.indexOf("<late queue>")),
    );
    const { store, damage, messages, expected } = await salvage(folder);
    expect(damage[0]).toBeInstanceOf(UncountedLoss);
    expect(
      damage
        .slice(1)
        .map(({ message }) => message)
        .sort(),
    ).toEqual(["it has messages of queue 4, but no such queue", 'message 2 in "audit" has lost its body']);
    expect([messages, expected]).toEqual([5, 6]);
    expect(Array.from(store.queues(), ({ id, name }) => [name, sequences(store, id)])).toEqual([
      ["orders", [2, 3, 5]],
      ["audit", [1]],
      ["salvaged.4", [1]],
    ]);
  });

  test("by being wiped fails a check, and a salvage copies the checkpoint", async () => {
    const { folder } = await killedStore();
    changeLog(folder, (bytes) => bytes.fill(0));
    await expect(checkThoroughly(folder)).rejects.toThrow("damaged homeward.wal (the log has been wiped");
    expect(await salvage(folder)).toMatchObject({ messages: 4, damage: [expect.any(UncountedLoss)] });
  });

  test("by being cut short is salvaged as far as it goes", async () => {
    const { folder } = await killedStore();
    changeLog(folder, (bytes) => bytes.subarray(0, bytes.indexOf("last")));
    await expect(checkThoroughly(folder)).rejects.toThrow("damaged homeward.wal (the log has been cut short)");
    expect(await salvage(folder)).toMatchObject({ messages: 4, damage: [expect.any(UncountedLoss)] });
  });
});

test.each([
  ["key", 0],
  ["nonce", 5],
])("a change to the %s by which a checkpoint names its log is refused, or the log would be lost", async (_, offset) => {
  const { folder } = await killedStore();
  const record = `log${readFileSync(logFile(folder)).toString("hex", LABEL_BYTES + 10, LABEL_BYTES + 26)}`;
  alter(folder, (bytes) => {
    const at = bytes.indexOf(record) + offset;
    return bytes.fill(offset === 0 ? "m" : bytes[at] === 0x30 ? "1" : "0", at, at + 1);
  });
  expect(await refusal(folder)).toContain("the record that names its log is wrong");
});

test("a missing log is refused, and a broker starts on what a salvage copies", async () => {
  const [running, data, target] = [scratchFolder(), scratchFolder(), newPath()];
  const earlier = await socketBroker({ data: running });
  await (await earlier.connect()).send("orders", "checkpointed");
  await earlier.close();
  await (await (await socketBroker({ data: running })).connect()).send("orders", "logged");
  cpSync(storeFile(running), storeFile(data));

  const message = /has been used, but lacks homeward.wal.*restore it from a backup, or copy .*backup --salvage/;
  await expect(checkThoroughly(data)).rejects.toThrow(message);
  await expect(socketBroker({ data })).rejects.toThrow(message);
  await expect(socketBroker({ data, startEmpty: true })).rejects.toThrow(message);
  expect(await homeward(["backup", "--salvage", "--data", data, target])).toMatchObject({
    code: 1,
    stdout: `Copied 1 message to ${target}.\n`,
    stderr: expect.stringMatching(/homeward.wal is missing.*may lack messages/s),
  });
  const taken = await take(await (await socketBroker({ data: target })).connect(), "orders");
  expect(taken).toMatchObject([{ body: "checkpointed", deliveryCount: 2 }]);
});

test("a store that was stopped cleanly needs no log", async () => {
  const { folder, contents } = await killedStore();
  await (await openStore(folder)).close();
  rmSync(logFile(folder));
  expect(await checkThoroughly(folder)).toBe(7);
  expect(contentsOf(await openStore(folder))).toEqual(contents);
});

test("a cluster is refused a folder whose lone store has messages only in its log", async () => {
  const [running, data] = [scratchFolder(), scratchFolder()];
  await commit(await openStore(running), [saveQueue(1), add(1, 1), add(1, 2)]);
  for (const file of [storeFile, logFile]) cpSync(file(running), file(data));
  await expect(socketBroker({ data, engines: 2 })).rejects.toThrow("holds 2 messages of a broker that ran alone");
});

describe("a shared body", () => {
  test("that has changed is refused, and a salvage names each message that had it", async () => {
    const { folder } = await killedStore();
    scribbleOn(folder, "<old shared>");
    expect(await refusal(folder)).toContain("the record of a shared body is wrong");
    const { store, damage } = await salvage(folder);
    expect(damage.map(({ message }) => message)).toEqual(
      expect.arrayContaining(['message 3 in "orders" has lost its body', 'message 1 in "audit" has lost its body']),
    );
    expect([sequences(store, 1), sequences(store, 2)]).toEqual([[2, 4, 5], [2]]);
  });

  test("is salvaged for a message that has lost its entry", async () => {
    const { folder } = await killedStore();
    await writeRaw(folder, "entries", entryKey(1, 3));
    const { store } = await salvage(folder);
    expect([...store.entries(1)][1]).toMatchObject({ sequence: 3, sizeBytes: OLD_SHARED.length });
    expect(store.message(1, 3).equals(OLD_SHARED)).toBe(true);
  });
});

import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { backUp, checkThoroughly } from "../../src/server/data-folder/backup.ts";
import { entryKey, queueKey } from "../../src/store/layouts.ts";
import { readSnapshots } from "../../src/store/snapshots/snapshots.ts";
import { spawnBroker } from "../support/broker-process.ts";
import { homeward } from "../support/processes.ts";
import { times } from "../support/scene.ts";
import { clientOf, socketBroker, take } from "../support/socket-broker.ts";
import { alter, bodiesIn, contentsOf, scribbleOn, usedStore, writeRaw } from "./damage-support.ts";
import { add, commit, openStore, remove, saveQueue, scratchFolder, sequences, storeFile } from "./support.ts";

const newPath = () => join(scratchFolder(), "backup");

test("a busy broker is backed up, loses its folder, and is restored with all that it had accepted", async () => {
  const [data, backup] = [scratchFolder(), newPath()];
  const running = await spawnBroker("--data", data);
  const client = await clientOf(running.url);
  await Promise.all(times(100, (n) => client.send("orders", n)));
  let isBusy = true;
  const churn = (async () => {
    await client.consume("churn", () => {});
    while (isBusy) await client.send("churn", "x".repeat(5000));
  })();
  const copying = await homeward(["backup", "--data", data, backup]);
  isBusy = false;
  await churn;
  expect(copying).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Copied 1\d\d messages to /) });
  expect(readdirSync(backup)).toEqual(["homeward.mdb", "reply.key", "stores.json"]);
  await client.send("orders", "too late for the backup");
  await running.stop();

  rmSync(data, { recursive: true });
  cpSync(backup, data, { recursive: true });
  const restored = await socketBroker({ data });
  expect((await restored.queue("orders")).depth).toBe(100);
  const taken = await take(await restored.connect(), "orders", 100);
  expect(taken.map(({ body }) => body).sort((a, b) => a - b)).toEqual(times(100, (n) => n));
});

test("a backup of a cluster in one process has each engine's store, and the definitions", async () => {
  const [data, backup] = [scratchFolder(), newPath()];
  const definitions = JSON.stringify({ format: 1, amendments: { queues: { orders: { maxMessages: 7 } } } });
  writeFileSync(join(data, "definitions.json"), definitions);
  const client = await (await socketBroker({ data, engines: 2, logLevel: "error" })).connect();
  await client.send("orders@A", "for A");
  await client.send("orders@B", "for B");
  await backUp(data, backup);
  expect(readFileSync(join(backup, "definitions.json"), "utf8")).toBe(definitions);
  const taken = await take(
    await (await socketBroker({ data: backup, engines: 2, logLevel: "error" })).connect(),
    "orders",
    2,
  );
  expect(taken.map(({ body }) => body).sort()).toEqual(["for A", "for B"]);
});

test("a snapshot is of one instant in every store, however much is written while it is read", async () => {
  const folders = [scratchFolder(), scratchFolder()];
  const stores = await Promise.all(folders.map((folder) => openStore(folder)));
  for (const store of stores) await commit(store, [saveQueue(1), add(1, 1, "old")]);
  const seen = await readSnapshots(folders, async (snapshot) => {
    for (let round = 0; round < 12; round++) {
      for (const store of stores) await commit(store, [remove(1, 1), add(1, 2, Buffer.alloc(600_000, round))]);
    }
    return bodiesIn(snapshot);
  });
  expect(seen).toEqual([["old"], ["old"]]);
});

test("a backup is the same store without its free space", async () => {
  const [{ folder, contents }, backup] = [await usedStore(), newPath()];
  expect(await backUp(folder, backup)).toEqual({ messages: 150, expected: 150 });
  expect(await checkThoroughly(backup)).toBe(150);
  expect(readFileSync(storeFile(backup)).length).toBeLessThan(readFileSync(storeFile(folder)).length);
  expect(contentsOf(await openStore(backup))).toEqual(contents);
});

test("a backup overwrites nothing, and makes no store where there is none", async () => {
  const [empty, backup] = [scratchFolder(), newPath()];
  await expect(backUp((await usedStore()).folder, empty)).rejects.toThrow("exists already");
  await expect(backUp(empty, backup)).rejects.toThrow("holds no store; name the broker's with --data");
  expect([readdirSync(empty), existsSync(backup)]).toEqual([[], false]);
});

test("damage fails a check and a backup, which leaves nothing behind, and a salvage names what it left out", async () => {
  const [{ folder }, parent] = [await usedStore(), scratchFolder()];
  const backup = join(parent, "backup");
  scribbleOn(folder, "cheddar");
  await expect(backUp(folder, backup)).rejects.toThrow("holds a damaged homeward.mdb");
  expect(readdirSync(parent)).toEqual([]);

  const [checking, salvaging] = await Promise.all([
    homeward(["check", "--data", folder]),
    homeward(["backup", "--salvage", "--data", folder, backup]),
  ]);
  const what = 'the body of message 1 in "käse" fails its checksum';
  expect(checking).toMatchObject({ code: 1, stderr: expect.stringContaining(what) });
  expect(salvaging).toMatchObject({
    code: 1,
    stdout: `Copied 149 of 150 messages to ${backup}.\n`,
    stderr: expect.stringContaining(what),
  });
  expect(salvaging.stderr).toContain("The copy lacks 1 message;");
  expect(sequences(await openStore(backup), 2)).toEqual([2]);
});

test("a salvage fails if a header is lost, which may have held the last commit, and not for a damaged key", async () => {
  const { folder } = await usedStore();
  const salvage = () => homeward(["backup", "--salvage", "--data", folder, newPath()]);
  writeFileSync(join(folder, "reply.key"), "");
  expect(await salvage()).toMatchObject({ code: 0, stderr: expect.stringContaining("reply.key") });
  alter(folder, (bytes) => bytes.fill(0, 0, 4096));
  expect(await salvage()).toMatchObject({ code: 1, stderr: expect.stringContaining("may lack messages") });
});

test("a salvage keeps a body whose entry or queue is gone, and goes on past a page of zeros", async () => {
  const [{ folder }, backup] = [await usedStore(), newPath()];
  await writeRaw(folder, "entries", entryKey(1, 3));
  await writeRaw(folder, "queues", queueKey(2));
  writeFileSync(join(folder, "reply.key"), "");
  alter(folder, (bytes) => {
    for (let at = bytes.indexOf("<message 70>"); at >= 0; at = bytes.indexOf("<message 70>")) {
      bytes.fill(0, at - (at % 4096), at - (at % 4096) + 4096);
    }
    return bytes;
  });
  await backUp(folder, backup, () => {});
  const store = await openStore(backup);
  expect(Array.from(store.queues(), ({ name }) => name)).toEqual(["orders", "salvaged.2"]);
  expect(sequences(store, 1)).toEqual(expect.arrayContaining([1, 3, 150]));
  expect(sequences(store, 1)).not.toContain(70);
  expect(sequences(store, 2)).toEqual([1, 2]);
  expect(existsSync(join(backup, "reply.key"))).toBe(false);
});

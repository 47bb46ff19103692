import { expect, test } from "vitest";
import { socketBroker, take } from "../support/socket-broker.ts";
import { fakeFs } from "./fake-fs.ts";
import { add, commit, openStore, remove, saveQueue, scratchFolder } from "./support.ts";

async function clientOn(report) {
  fakeFs("statfsSync", (real, path) => report(real(path)));
  return (await socketBroker({ data: scratchFolder(), logLevel: "error" })).connect();
}

/** Linux tells the unit of its counts apart from `bsize`. */
const virtiofs = (freeBytes) => (real) => ({
  ...real,
  bavail: freeBytes / real.bsize,
  bsize: process.platform === "linux" ? real.bsize * 256 : real.bsize,
});

test.each([
  ["reports no size", (real) => ({ ...real, blocks: 0, bfree: 0, bavail: 0 })],
  [
    "cannot be asked for its size",
    () => {
      throw Object.assign(new Error("not implemented"), { code: "ENOSYS" });
    },
  ],
  ["prefers transfers larger than its blocks", virtiofs(2 ** 30)],
])("a file system that %s takes persistent sends", async (_, report) => {
  const client = await clientOn(report);
  await client.send("orders", "tea");
  expect(await take(client, "orders")).toMatchObject([{ body: "tea" }]);
});

test("a file system that prefers transfers larger than its blocks is known to be nearly full", async () => {
  const client = await clientOn(virtiofs(10 * 2 ** 20));
  await expect(client.send("orders", "tea")).rejects.toThrow(/out of space: the disk has 10(\.\d)? MiB free/);
});

test("consuming on a nearly full disk counts as room, although no send comes to cause a checkpoint", async () => {
  fakeFs("statfsSync", (real, path) => virtiofs(2 ** 20)(real(path)));
  const store = await openStore();
  await commit(store, [saveQueue(1), add(1, 1, Buffer.alloc(2 * 2 ** 20))]);
  await commit(store, [remove(1, 1)]);
  await expect.poll(() => store.freeBytes(), { timeout: 20_000 }).toBeGreaterThan(3 * 2 ** 20);
});

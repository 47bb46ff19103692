import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { MemoryKv } from "../../src/cluster/kv/memory-kv.ts";
import { readClusterRecord } from "../../src/cluster/membership/cluster-record.ts";
import { applyOverrides } from "../../src/cluster/membership/definition-overrides.ts";
import { backUp, checkThoroughly } from "../../src/server/data-folder/backup.ts";
import { socketBroker, take } from "../support/socket-broker.ts";
import { contentsOf } from "./damage-support.ts";
import { FakeLog, openOn } from "./fake-log.ts";
import { openStore, scratchFolder, storeFile } from "./support.ts";

// If one of these fails, the change would cost users their messages. Mend the code, and never the fixture.
describe.each(["format-1", "format-2"])("what was stored in %s", (format) => {
  const fixture = join(import.meta.dirname, "fixtures", format);
  const textOf = (name) => readFileSync(join(fixture, name), "utf8");
  const asJson = (value) => JSON.parse(JSON.stringify(value));
  const copyOfData = () => {
    const folder = scratchFolder();
    cpSync(join(fixture, "data"), folder, { recursive: true });
    const log = join(folder, "homeward.wal");
    if (existsSync(`${log}.gz`)) writeFileSync(log, gunzipSync(readFileSync(`${log}.gz`)));
    return folder;
  };
  // Version 0.1.0 wrote this listing, and called the field `label`.
  const contents = JSON.parse(textOf("contents.json").replaceAll('"label":', '"peerHeader":'));

  test("is read whole from a data folder", async () => {
    expect(asJson(contentsOf(await openStore(copyOfData())))).toEqual(contents);
  });

  test("is checked and backed up whole, and left as it was", async () => {
    const [data, backup] = [copyOfData(), join(scratchFolder(), "backup")];
    expect(await checkThoroughly(data)).toBe(contents.queues.flatMap(({ messages }) => messages).length);
    await backUp(data, backup);
    expect(asJson(contentsOf(await openStore(backup)))).toEqual(contents);
    expect(readFileSync(storeFile(data)).equals(readFileSync(storeFile(join(fixture, "data"))))).toBe(true);
  });

  test("is read whole from a backup of its time", async () => {
    const backup = scratchFolder();
    cpSync(join(fixture, "backup"), backup, { recursive: true });
    expect(asJson(contentsOf(await openStore(backup)))).toEqual(contents);
  });

  test("is read whole from a log", async () => {
    const log = new FakeLog(1024);
    for (const record of JSON.parse(textOf("log.json"))) await log.append(Buffer.from(record, "base64"), log.last);
    expect(asJson(contentsOf(await openOn(log)))).toEqual(contents);
  });

  test("is read from a cluster's directory", async () => {
    const kv = new MemoryKv();
    await kv.write("charter", textOf("charter.json"), 0);
    const clusterRecord = await readClusterRecord(kv);
    expect(clusterRecord).toEqual(JSON.parse(textOf("charter.json")));
    expect(clusterRecord.engines).toEqual(["A", "B"]);
    expect(applyOverrides(clusterRecord.definitions, clusterRecord.amendments).queues).toEqual({
      заказы: { maxMessages: 5 },
      注文: { maxMessages: 1 },
    });
  });

  test("is served by a broker as it was meant", async () => {
    const data = copyOfData();
    // Without the lock file that a broker leaves, it would be a restored backup, in which all is marked as redelivered.
    writeFileSync(join(data, "homeward.mdb-lock"), "");
    const b = await socketBroker({ name: "B", queues: { far: { global: true } }, logLevel: "error" });
    const a = await socketBroker({ data, routes: { B: { url: b.url } }, logLevel: "error" });
    const client = await a.connect({ clientId: "till" });

    await expect(client.send("注文", "one too many", { timeout: 20_000 })).rejects.toMatchObject({
      code: "queue-full",
    });
    expect(await take(client, "orders", 5)).toMatchObject([
      { body: "urgent", priority: 9 },
      { body: "routine", deliveryCount: 1 },
      { body: "perishable" },
      { body: "grouped", group: "größe", properties: { size: 42 } },
      { body: "large".padEnd(5000, ".") },
    ]);
    await expect.poll(() => a.queue("orders"), { timeout: 20_000 }).toMatchObject({ depth: 1 });
    for (const name of ["заказы", "注文", "طلبات", "käse.🧀"]) {
      expect(await take(client, name)).toMatchObject([{ body: name }]);
    }
    expect(await take(client, "arrived")).toMatchObject([{ body: "from B" }]);
    const [[retried]] = contents.queues.find(({ queue }) => queue.name === "retried").messages;
    expect(retried.deliveryCount).toBeGreaterThan(0);
    expect(await take(client, "retried")).toMatchObject([{ deliveryCount: retried.deliveryCount + 1 }]);
    expect(await take(client, "$sys.undelivered")).toMatchObject([
      { body: "poison", annotations: { "x-opt-homeward-reason": "max-deliveries" } },
    ]);
    const published = await new Promise((resolve, reject) => {
      client.subscribe("prices.*", resolve, { name: "audit", durable: true, selector: "size > 1" }).catch(reject);
    });
    expect(published).toMatchObject({ body: "4.20" });
    expect(await take(await b.connect(), "far")).toMatchObject([{ body: "for B", replyTo: "answers@A" }]);
    expect(readFileSync(join(data, "reply.key"), "utf8")).toBe(textOf("data/reply.key"));
  });
});

import { randomBytes } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../store/support.ts";
import { times } from "../support/scene.ts";
import { socketBroker } from "../support/socket-broker.ts";

const MIB = 1024 ** 2;

async function memoryUsedBy({ httpUrl }) {
  const metrics = await (await fetch(`${httpUrl}/metrics`)).text();
  return Number(/^homeward_memory_used_bytes\S* (\d+)/m.exec(metrics)[1]);
}

test("a publication for 300 durable subscriptions is stored once, and each has it after a restart", async () => {
  const options = { data: scratchFolder(), maxMemory: "64 MiB", logLevel: "silent" };
  const broker = await socketBroker(options);
  const client = await broker.connect();
  const subscribe = (index) => client.subscribe("news", () => {}, { durable: true, name: `s${index}` });
  await Promise.all(times(300, async (index) => (await subscribe(index)).close()));
  const body = randomBytes(MIB);
  await client.publish("news", body, { persistent: true });
  // The queues share one copy, and the store's recent commits have another.
  expect(await memoryUsedBy(broker)).toBeLessThan(2.5 * MIB);
  await client.close();
  await broker.close();
  const sizes = readdirSync(options.data).map((name) => statSync(join(options.data, name)).size);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(5 * MIB);

  const restarted = await socketBroker(options);
  const queues = await restarted.get("/api/queues");
  expect(queues.filter(({ depth }) => depth === 1)).toHaveLength(300);
  const reader = await restarted.connect();
  const received = await new Promise((resolve) => reader.subscribe("news", resolve, { durable: true, name: "s299" }));
  expect(body.equals(received.body)).toBe(true);
});

test.each([
  ["are counted", "1 GiB", 0.5 * MIB, 2 * MIB],
  ["take only a small share of a small maxMemory", "2 MiB", 0, 0.2 * MIB],
])("the store's recent commits %s", async (_, maxMemory, atLeast, atMost) => {
  const broker = await socketBroker({ data: scratchFolder(), maxMemory, logLevel: "silent" });
  const client = await broker.connect();
  // A delayed message is kept only by the store.
  for (let count = 0; count < 20; count++) await client.send("q", randomBytes(32 * 1024), { delay: 3_600_000 });
  const used = await memoryUsedBy(broker);
  expect(used).toBeGreaterThan(atLeast);
  expect(used).toBeLessThan(atMost);
});

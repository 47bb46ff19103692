import { expect, test } from "vitest";
import { clientOf } from "../../peers/support.ts";
import { numbered, persistent, processes } from "./support.ts";

const KINDS = {
  "an exclusive queue": { address: "single", home: "single" },
  "a group": { address: "grouped", home: "grouped", fields: { group_id: "g" } },
  "a durable subscription": {
    address: "topic://news",
    home: "$sys.durable.till.audit",
    link: { name: "audit", source: { durable: 2, expiry_policy: "never" } },
  },
};

/** A consumer on another engine than its home holds three messages. */
async function holding({ address, home, fields = {}, link = {} }) {
  const cluster = await processes({ queues: { single: { exclusive: true } } });
  const { pass, settled, network } = cluster;
  const first = clientOf(cluster.A, { containerId: "till" });
  const early = first.receiver(address, link);
  await pass(500);
  const { engine } = await settled(new Promise((done) => cluster.A.peers.homes.locate(home, done)));
  early.suspend();
  first.close();
  await pass(500);
  const other = engine === "B" ? "C" : "B";
  const client = clientOf(network.brokers[other], { containerId: "till" });
  await pass(100);
  const receiver = client.receiver(address, link);
  await pass(500);
  client.sender(address).sendAll(...persistent(numbered("m", 3), fields));
  await pass(500);
  return { ...cluster, engine, other, client, held: receiver.take() };
}

test.each(Object.keys(KINDS))("a consumer of %s that never settles does not stop a removal", async (kind) => {
  const { address, link = {} } = KINDS[kind];
  const { engine, other, held, network, pass, remove } = await holding(KINDS[kind]);
  const bystander = clientOf(network.brokers[other]);
  const unrelated = bystander.receiver("unrelated");
  bystander.sender("unrelated").send({ body: "kept" });
  await pass(100);
  expect(held).toHaveLength(3);

  await remove(engine);

  const again = clientOf(network.brokers[other], { containerId: "till" });
  await pass(100);
  const receiver = again.receiver(address, link);
  bystander.sender("unrelated").send({ body: "still attached" });
  await pass(500);
  expect(receiver.bodies()).toEqual(numbered("m", 3));
  expect(unrelated.bodies()).toEqual(["kept", "still attached"]);
});

test("a removal waits for a slow consumer, which stays attached and gets nothing twice", async () => {
  const { engine, other, client, held, ask, removed, pass, take } = await holding(KINDS["an exclusive queue"]);
  await ask(engine);
  for (const message of held) {
    await pass(8000);
    message.accept();
  }
  await removed(engine);
  client.sender("plain").send({ body: "still connected" });
  client.close();
  expect(await take("plain", other)).toEqual(["still connected"]);
  expect(await take("single", other)).toEqual([]);
});

test("a transaction that stays open is rolled back for a removal", async () => {
  const { engine, other, client, held, remove, take, pass } = await holding(KINDS["an exclusive queue"]);
  const txn = client.coordinator().declare();
  for (const message of held) message.acceptIn(txn);
  await pass(100);

  await remove(engine);

  expect(await take("single", other)).toEqual(numbered("m", 3));
});

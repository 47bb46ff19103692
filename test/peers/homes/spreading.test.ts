import { expect, test } from "vitest";
import { slotOfQueue, slotOfSubscription } from "../../../src/engine/index.ts";
import { persistent, times } from "../../support/scene.ts";
import { consumed, REDIAL_MS } from "../support.ts";
import { DURABLE, runUntil, SUBSCRIPTION, spreadCluster, TOPIC } from "./support.ts";

const subscribe = (client, prefix, count) =>
  times(count, (n) => {
    client.receiver(TOPIC, { ...DURABLE, name: `${prefix}${n}` }).suspend();
    return `$sys.durable.till.${prefix}${n}`;
  });

test("subscriptions and exclusive queues get homes on every engine", () => {
  const { client, holdersOf, homeOf } = spreadCluster({ queues: { "jobs.*": { exclusive: true } } });
  const holders = subscribe(client("B", { containerId: "till" }), "s", 20).map((name) => holdersOf(name).join());
  expect(new Set(holders)).toEqual(new Set("ABC"));
  expect(new Set(times(20, (n) => homeOf(`jobs.${n}`)))).toEqual(new Set("ABC"));
});

test("an engine that stores nothing is home to nothing, where others store", () => {
  const { cluster, clock, table, ask } = spreadCluster({}, { engines: "AB" });
  cluster.join("C", { memory: true });
  clock.run(2000);
  expect([...table().queues, ...table().subscriptions.flatMap(({ engines }) => engines)]).not.toContain("C");
  expect(ask("move", "orders", "C").detail).toBe('engine "C" stores nothing, and others do');
});

test("names keep their slots, which stored tables depend on", () => {
  const subscriptions = ["till.s", "ann.till.s", "s", "ann..s"].map((name) =>
    slotOfSubscription(`$sys.durable.${name}`),
  );
  expect([slotOfQueue("orders"), ...subscriptions]).toMatchInlineSnapshot(`
    [
      22,
      215,
      215,
      32,
      32,
    ]
  `);
});

test("an engine that joins gets its share of new homes, and what exists stays where it is", () => {
  const { cluster, client, clock, holdersOf, homeOf, table } = spreadCluster({}, { engines: "A" });
  const earlier = subscribe(client("A", { containerId: "till" }), "old", 20);
  const queues = times(10, (n) => `orders.${n}`);
  const producer = client("A");
  for (const queue of queues) producer.sender(queue).send(persistent("kept", { group_id: "g" }));
  producer.sender(TOPIC).send(persistent("kept"));
  cluster.join("B");
  clock.run(2000);
  expect(table().queues.filter((engine) => engine === "B")).toHaveLength(128);
  expect(new Set([...queues, ...earlier].map(homeOf))).toEqual(new Set("A"));

  cluster.brokers.A.restart();
  clock.run(REDIAL_MS);
  const till = client("B", { containerId: "till" });
  for (let n = 0; n < 20; n++)
    expect(consumed(till.receiver(TOPIC, { ...DURABLE, name: `old${n}` }))).toEqual(["kept"]);
  expect(new Set(earlier.flatMap(holdersOf))).toEqual(new Set("A"));
  expect(new Set(subscribe(till, "new", 20).flatMap(holdersOf))).toEqual(new Set("AB"));
});

test("an engine with an old edition of the record does not make a subscription that a newer one has made", () => {
  const { cluster, brokers, client, clock, holdersOf, table, ask } = spreadCluster();
  const [maker] = table().subscriptions[slotOfSubscription(SUBSCRIPTION)].engines;
  const [stale, fresh] = ["C", "B"];
  const shared = { name: "s", source: { durable: 2, capabilities: ["shared"] } };
  // The record gives the slot to another engine, and one engine does not hear of it.
  const follow = brokers[stale].follow;
  brokers[stale].follow = () => {};
  const version = table().version + 1;
  const engines = [maker === "A" ? "B" : "A", maker];
  const subscriptions = table().subscriptions.with(slotOfSubscription(SUBSCRIPTION), { engines, version });
  cluster.updateHomes({ ...table(), version, subscriptions }, () => {});
  clock.run(0);
  const first = client(stale, { containerId: "till" }).receiver(TOPIC, shared);
  clock.run(500);
  brokers[stale].follow = follow;
  cluster.notifyEngines();
  clock.run(1000);
  first.peer.close();
  const second = client(fresh, { containerId: "till" }).receiver(TOPIC, shared);
  clock.run(1000);
  expect([first.attached, second.attached].map((attach) => attach.source.address)).toEqual([TOPIC, TOPIC]);
  expect(holdersOf(SUBSCRIPTION)).toEqual([ask("locate", SUBSCRIPTION).engine]);
});

test("a publication is kept for a subscription that was made on an engine that is now down", () => {
  const { brokers, client, clock, network, table, othersThan } = spreadCluster();
  const name = times(20, (n) => `s${n}`).find(
    (each) => table().subscriptions[slotOfSubscription(`$sys.durable.till.${each}`)].engines.join() === "C",
  );
  for (const other of othersThan("C")) network.wire("C", other).cut();
  client("C", { containerId: "till" }).receiver(TOPIC, { ...DURABLE, name });
  brokers.C.kill();
  client("B").sender(TOPIC).send(persistent("kept"));
  for (const other of othersThan("C")) network.wire("C", other).heal();
  brokers.C.revive();
  clock.run(REDIAL_MS);
  expect(consumed(client("A", { containerId: "till" }).receiver(TOPIC, { ...DURABLE, name }))).toEqual(["kept"]);
});

test("an engine that is evacuated is home to nothing, and nothing is lost", () => {
  const queues = { "jobs.*": { exclusive: true }, narrow: { engines: ["A", "C"] }, only: { engines: ["A"] } };
  const { client, clock, ask, holdersOf, homeOf, table } = spreadCluster({ queues });
  const till = client("B", { containerId: "till" });
  const subscriptions = subscribe(till, "s", 12);
  const names = [...times(6, (n) => `jobs.${n}`), ...times(6, (n) => `orders.${n}`), "narrow"];
  const producer = client("C");
  for (const address of [TOPIC, "only", ...names])
    producer.sender(address).sendAll(...times(3, (n) => persistent(n, { group_id: "g" })));
  expect(ask("progress", "A")).toMatchObject({ isDone: false, messages: expect.toSatisfy((count) => count > 9) });

  ask("evacuate", "A");
  runUntil(clock, () => ask("progress", "A").isDone);
  expect(ask("progress", "A")).toEqual({ isDone: true, subscriptions: 0, queues: 1, messages: 3 });
  expect([...subscriptions.flatMap(holdersOf), ...names.map(homeOf), ...table().queues]).not.toContain("A");
  const receivers = [
    ...names.map((name) => till.receiver(name)),
    ...times(12, (n) => till.receiver(TOPIC, { ...DURABLE, name: `s${n}` })),
  ];
  clock.run(100);
  expect(receivers.map(consumed)).toEqual(receivers.map(() => [0, 1, 2]));
  expect(subscribe(till, "new", 12).flatMap(holdersOf)).not.toContain("A");
  ask("evacuate", "B");
  expect(ask("evacuate", "C").detail).toBe('no other engine could take the homes of "C"');
});

test("the engines of one process keep their homes, though their record starts empty", () => {
  const { cluster, brokers, client, clock, homeOf, othersThan, move, settle } = spreadCluster({}, { isOnNats: false });
  client("A", { containerId: "till" }).receiver(TOPIC, DURABLE).suspend();
  const [to] = othersThan("A", homeOf(SUBSCRIPTION));
  move(SUBSCRIPTION, to);
  settle();
  clock.run(100);
  for (const broker of Object.values(brokers)) broker.kill();
  cluster.clusterRecord = { ...cluster.clusterRecord, homes: undefined };
  for (const broker of Object.values(brokers)) broker.revive();
  clock.run(REDIAL_MS);
  client("A").sender(TOPIC).send(persistent("after"));
  expect(homeOf(SUBSCRIPTION)).toBe(to);
  expect(consumed(client("A", { containerId: "till" }).receiver(TOPIC, DURABLE))).toEqual(["after"]);
});

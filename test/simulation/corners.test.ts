import { expect, test } from "vitest";
import { Network, routesTo } from "../support/network.ts";
import { Peer } from "../support/peer.ts";
import { leftovers, linksFallQuiet, nothingStrands } from "./checks/engines.ts";
import { World } from "./world.ts";

// What random runs reach too seldom to be relied on.

async function findingsOf(check) {
  const findings = [];
  for await (const finding of check) findings.push(finding);
  return findings;
}

test("full outboxes do not wait for each other all round a ring", () => {
  const engines = [..."ABCDE"];
  const options = { topics: { news: { global: true } }, outbox: { maxMessages: 1, overflow: "block" } };
  const network = new Network(
    Object.fromEntries(engines.map((name, at) => [name, { ...options, routes: routesTo(engines.at(at - 1)) }])),
  );
  const peers = engines.map((name) => new Peer(network.brokers[name]));
  const subscribers = peers.map((peer) => peer.receiver("topic://news"));
  for (const [at, name] of engines.entries()) network.wire(name, engines.at(at - 1)).delayMs = 10;
  for (const [at, peer] of peers.entries()) peer.sender("topic://news").send(engines[at]);
  network.clock.run(1000);
  expect(subscribers.map((subscriber) => subscriber.bodies().sort())).toEqual(engines.map(() => engines));
});

test("an outbox does not use a sequence twice because its horizon once failed to commit", () => {
  const { clock, brokers } = new Network({ A: { routes: routesTo("B") }, B: { queues: { q: { global: true } } } });
  const send = (body) => new Peer(brokers.A).sender("q@B").send({ body, durable: true });
  const many = (count) => Array.from({ length: count }, (_, n) => `before ${n}`);
  clock.run();
  for (const body of many(129)) send(body);
  brokers.A.store.failure = new Error("the disk is full");
  send("refused");
  brokers.A.store.failure = undefined;
  // These pass the horizon that the store has, and stop short of the next step.
  for (const body of many(128)) send(body);
  brokers.A.crash();
  send("after");
  clock.run(1000);
  expect(new Peer(brokers.B).receiver("q").bodies().at(-1)).toBe("after");
});

test("a demand on its way does not count as stranded, and a message that stays does", async () => {
  const network = new Network({ A: { routes: routesTo("B") }, B: { queues: { q: { global: true } } } });
  const world = Object.assign(network, { run: World.prototype.run, runUntil: World.prototype.runUntil });
  world.clock.run();
  world.wire("A", "B").delayMs = 100;
  const peer = new Peer(world.brokers.A);
  peer.receiver("q@B");
  peer.sender("unread").send("stays");
  expect([...leftovers(world)]).toContainEqual(expect.stringContaining("demand"));
  expect(await findingsOf(nothingStrands(world))).toEqual([["messages are left in unread on A"]]);
});

test("links need not be quiet while clients are still being moved, and must be if that never ends", async () => {
  const noisyFor = (looks) => {
    const [wire, history] = [{ carriedBytes: 0 }, { moves: 0 }];
    const run = () => {
      if (history.moves === looks) return;
      history.moves++;
      wire.carriedBytes += 30_000;
    };
    return { scenario: { routes: [{ pair: ["A", "B"] }] }, wire: () => wire, history, run };
  };
  expect(await findingsOf(linksFallQuiet(noisyFor(2)))).toEqual([]);
  expect(await findingsOf(linksFallQuiet(noisyFor(Infinity)))).toEqual([["A-B carried 30000 bytes while idle"]]);
});

import { describe, expect, test } from "vitest";
import { clustered } from "../../engine/address/points/support.ts";
import { noLocalFilter } from "../../support/peer.ts";
import { outcomes, persistent, times } from "../../support/scene.ts";
import { chain, clientOf, consumed, GLOBAL, outboxesOf, REDIAL_MS } from "../support.ts";

const [TEA, COFFEE] = ["topic://prices.tea", "topic://prices.coffee"];
const DURABLE = { name: "audit", source: { durable: 2 } };
const numbers = (count) => times(count, String);
const topicsWith = (options) => ({ topics: { "prices.>": { maxMessages: 10, ...options } } });

const inCluster = (options = {}) => clustered(topicsWith(options));
function inChain(options = {}) {
  const each = topicsWith({ ...GLOBAL, ...options });
  return chain({ A: each, B: each, C: each });
}

/** A durable subscription whose consumer on A has left, filled through `publisher`. */
function fill({ a }, publisher, options = {}) {
  a.receiver(TEA, { ...DURABLE, ...options }).suspend();
  const tea = publisher.sender(TEA);
  for (const body of numbers(10)) tea.send(persistent(body, { application_properties: { region: "EU" } }));
  return { tea, resume: () => a.receiver(TEA, { ...DURABLE, ...options }) };
}

describe.each([
  ["on the subscriber's engine", inCluster, "a"],
  ["on another engine of the cluster", inCluster, "c"],
  ["two routes away", inChain, "c"],
])("with the publisher %s, a full subscription", (_, setUp, at) => {
  test("refuses its own publishers by name, and holds up no other topic", () => {
    const parts = setUp();
    const coffee = parts.a.receiver(COFFEE);
    const { tea, resume } = fill(parts, parts[at]);
    const refused = tea.send(persistent("too many"));
    parts[at].sender(COFFEE).send(persistent("4.20"));
    expect(coffee.bodies()).toEqual(["4.20"]);
    expect(refused.error.description).toMatch(/"\$sys\.durable\..*audit.*" is full: it holds its maxMessages of 10/);
    expect(parts[at.toUpperCase()].engine.management.dropCounts).toEqual({ "queue-full": 1 });
    const subscriber = resume();
    expect(consumed(subscriber)).toEqual(numbers(10));
    expect([tea.send(persistent("room")).outcome, subscriber.bodies()]).toEqual(["accepted", ["room"]]);
  });

  test("lets through what its selector does not match, to the others on its topic", () => {
    const parts = setUp();
    const { tea } = fill(parts, parts[at], { selector: "region = 'EU'" });
    const sibling = parts.a.receiver(TEA);
    const sent = ["EU", "US"].map((region) => tea.send(persistent(region, { application_properties: { region } })));
    expect([outcomes(sent), sibling.bodies()]).toEqual([["rejected", "accepted"], ["US"]]);
  });

  test("under overflow: block, makes the publisher wait, while the others on its topic get the message", () => {
    const parts = setUp({ overflow: "block" });
    const { tea, resume } = fill(parts, parts[at]);
    const sibling = parts.a.receiver(TEA);
    const sent = tea.send(persistent("10"));
    expect([sent.outcome, sibling.bodies()]).toEqual([undefined, ["10"]]);
    expect(consumed(resume())).toEqual(numbers(11));
    expect(sent.outcome).toBe("accepted");
  });

  test("under overflow: block, refuses all once publishers that left have taken it 1,000 past its limit", () => {
    const parts = setUp({ overflow: "block" });
    const { tea } = fill(parts, parts[at]);
    const leaver = clientOf(parts[at.toUpperCase()]);
    leaver.sender(TEA).sendAll(...numbers(1000));
    leaver.cut();
    expect(tea.send("more").error.description).toContain("is full");
  });

  test.each(["reject", "block"])("refuses a transaction whole under overflow: %s", (overflow) => {
    const parts = setUp({ overflow });
    const [coffee, coordinator] = [parts.a.receiver(COFFEE), parts[at].coordinator()];
    const { tea } = fill(parts, parts[at]);
    const txn = coordinator.declare();
    parts[at].sender(COFFEE).send("4.20", { txn });
    tea.send("too many", { txn });
    expect([coordinator.commit(txn).outcome, coffee.bodies()]).toEqual(["rejected", []]);
  });

  test("frees its publishers when it is unsubscribed", () => {
    const parts = setUp({ overflow: "block" });
    const { tea, resume } = fill(parts, parts[at]);
    const sent = tea.send(persistent("waits"));
    resume().detach();
    expect(sent.outcome).toBe("accepted");
  });
});

test("what was accepted before the publisher's engine knew is kept beyond the limit, and nothing more", () => {
  const parts = inCluster();
  const { a, c, C, clock } = parts;
  const coffee = a.receiver(COFFEE);
  a.receiver(TEA, DURABLE).suspend();
  const tea = c.sender(TEA);
  const burst = tea.sendAll(...numbers(30).map((body) => persistent(body)));
  c.sender(COFFEE).send("4.20");
  clock.run(1000);
  expect([new Set(outcomes(burst)), coffee.bodies(), outboxesOf(C)]).toEqual([new Set(["accepted"]), ["4.20"], []]);
  expect(tea.send(persistent("more")).outcome).toBe("rejected");
  expect(consumed(a.receiver(TEA, DURABLE))).toEqual(numbers(30));
});

test("a full subscription that skips its own client's messages does not refuse that client", () => {
  const parts = inCluster();
  const own = parts.b.sender(TEA);
  fill({ a: parts.b }, parts.c, { source: { durable: 2, filter: { local: noLocalFilter() } } });
  expect(outcomes([own.send("own"), parts.a.sender(TEA).send("other")])).toEqual(["accepted", "rejected"]);
});

test.each(["A", "C"])("a subscription is still known to be full after %s has crashed", (engine) => {
  const parts = inChain();
  fill(parts, parts.c);
  parts.clock.run(1000);
  parts[engine].crash();
  expect(clientOf(parts.C).sender(TEA).send("at once").outcome).toBe("rejected");
  parts.clock.run(REDIAL_MS);
  expect(clientOf(parts.C).sender(TEA).send("later").outcome).toBe("rejected");
});

test("one that is not durable holds no publisher once its engine is out of reach", () => {
  const { a, c, wire, clock } = inChain({ overflow: "block" });
  a.receiver(TEA, { credit: 0 });
  const tea = c.sender(TEA);
  const last = numbers(11)
    .map((body) => tea.send(body))
    .at(-1);
  expect(last.outcome).toBeUndefined();
  wire("A", "B").cut();
  clock.run(100);
  expect(last.outcome).toBe("accepted");
});

test("a higher limit frees the publishers on every engine", () => {
  const parts = inCluster();
  const { tea } = fill(parts, parts.c);
  parts.cluster.redefine(topicsWith({ maxMessages: 20 }));
  parts.clock.run(100);
  expect(tea.send("fits").outcome).toBe("accepted");
});

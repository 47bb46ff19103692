import { expect, test } from "vitest";
import { clustered } from "../../engine/address/points/support.ts";
import { persistent } from "../../support/scene.ts";
import { chain, clientOf, GLOBAL, REDIAL_MS } from "../support.ts";

const PRICES = { topics: { "prices.>": GLOBAL }, replyGrace: "10s" };
const TEA = "topic://prices.tea";
const SHARED = { name: "s", source: { capabilities: ["shared", "global"] } };

/** C subscribes two hops from A, and then A is cut off for longer than replyGrace. */
function afterLongOutage() {
  const parts = chain({ A: PRICES, B: PRICES, C: PRICES });
  const [tea, coffee] = [parts.c.receiver("topic://*.tea"), parts.c.receiver("topic://prices.coffee")];
  parts.wire("A", "B").cut();
  parts.clock.run(11_000);
  return { ...parts, tea, coffee };
}

test("a subscriber that missed a persistent message is closed with the cause, and other subscribers go on", () => {
  const { a, tea, coffee, heal } = afterLongOutage();
  a.sender(TEA).send(persistent("missed"));
  a.sender("topic://prices.coffee").send("not persistent");
  heal("A", "B");
  a.sender(TEA).send(persistent("later"));
  expect(tea.error.description).toContain('missed persistent messages: engine "A" could not reach it');
  expect([tea.bodies(), coffee.detached]).toEqual([[], undefined]);
});

test("it is closed also if the publisher's engine has crashed since", () => {
  const { A, a, tea, heal } = afterLongOutage();
  a.sender(TEA).send(persistent("missed"));
  A.crash();
  heal("A", "B");
  expect(tea.error.description).toContain("missed persistent messages");
});

test("one that subscribes again stays through a short outage, and is closed after the next long one", () => {
  const { a, c, wire, heal, clock } = afterLongOutage();
  const [publisher, neighbour] = [a.sender(TEA), c.receiver("topic://*.tea")];
  publisher.send(persistent("missed"));
  heal("A", "B");
  const again = c.receiver("topic://*.tea");
  wire("A", "B").cut();
  publisher.send(persistent("kept"));
  heal("A", "B");
  expect([neighbour.detached !== undefined, again.detached, again.bodies()]).toEqual([true, undefined, ["kept"]]);
  wire("A", "B").cut();
  clock.run(11_000);
  publisher.send(persistent("missed again"));
  heal("A", "B");
  expect(again.error.description).toContain("missed persistent messages");
});

test("a subscriber that came after its engine restarted is not closed for what its predecessor missed", () => {
  const { a, C, heal } = afterLongOutage();
  a.sender(TEA).send(persistent("missed"));
  C.crash();
  const successor = clientOf(C).receiver("topic://*.tea");
  heal("A", "B");
  a.sender(TEA).send(persistent("later"));
  expect([successor.detached, successor.bodies()]).toEqual([undefined, ["later"]]);
});

test("what an engine publishes after a restart, before its route is up, reaches a subscriber that stayed", () => {
  const { A, b, wire, heal } = chain({ A: PRICES, B: PRICES });
  const subscriber = b.receiver(TEA);
  wire("A", "B").cut();
  A.crash();
  clientOf(A).sender(TEA).send(persistent("early"));
  heal("A", "B");
  expect([subscriber.detached, subscriber.bodies()]).toEqual([undefined, ["early"]]);
});

test("a shared subscription's consumer is closed if its home lost sight of it and ended the subscription", () => {
  const { a, b, wire, clock } = clustered({}, { engines: "AB" });
  const member = b.receiver(TEA, SHARED);
  wire("A", "B").cut();
  clock.run(100);
  a.sender(TEA).send(persistent("missed"));
  wire("A", "B").heal();
  clock.run(REDIAL_MS);
  expect(member.error.description).toContain('may have missed messages: engine "A"');
});

test("it stays if another consumer kept the subscription alive", () => {
  const { a, b, wire, clock } = clustered({}, { engines: "AB" });
  const member = b.receiver(TEA, SHARED);
  a.receiver(TEA, { ...SHARED, credit: 0 });
  wire("A", "B").cut();
  clock.run(100);
  a.sender(TEA).send(persistent("kept"));
  wire("A", "B").heal();
  clock.run(REDIAL_MS);
  expect([member.detached, member.bodies()]).toEqual([undefined, ["kept"]]);
});

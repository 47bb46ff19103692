import { describe, expect, test } from "vitest";
import { clustered } from "../engine/address/points/support.ts";
import { clientOf, LINGER_MS, pathOf, REDIAL_MS } from "../peers/support.ts";
import { Random } from "../simulation/random.ts";
import { persistent, times } from "../support/scene.ts";

const NEWS = "topic://news";
const DURABLE = { name: "audit", source: { durable: 2 } };
const SHARED = { name: "s", source: { capabilities: ["shared", "global"] } };
const SEEDS = [1, 2, 3];

/**
 * A client on C sends every 5 ms to one on B, through A, which is killed and comes back. The seed decides how slow each
 * link is, and so which engine first learns of either event.
 */
function throughTakeover(seed, address, { options = {}, fields = {}, shared = {} } = {}) {
  const random = new Random(seed);
  const { A, b, c, wire, clock } = clustered(shared);
  const [receiver, sender, sent] = [b.receiver(address, options), c.sender(address), []];
  const slowLinks = () => {
    for (const pair of ["AB", "AC", "BC"]) wire(...pair).delayMs = random.pick([1, 10, 40]);
  };
  const publishFor = (ms) => {
    for (let left = ms; left > 0; left -= 5) {
      sent.push(sender.send(persistent(sent.length, fields)));
      clock.run(5);
    }
  };
  slowLinks();
  publishFor(100);
  A.kill();
  publishFor(100);
  slowLinks();
  A.revive();
  publishFor(300);
  clock.run(REDIAL_MS);
  expect(new Set(sent.map(({ outcome }) => outcome))).toEqual(new Set(["accepted"]));
  return { receiver, all: times(sent.length, Number) };
}

describe.each(SEEDS)("when the engine between a sender and a consumer is taken over, with seed %i", (seed) => {
  test.each([
    ["a durable subscription", NEWS, { options: DURABLE }],
    ["an exclusive queue", "q", { shared: { queues: { q: { exclusive: true, engines: ["A"] } } } }],
    ["a message group", "q", { fields: { group_id: "g" }, shared: { queues: { q: { engines: ["A"] } } } }],
  ])("%s keeps the sender's order", (_, address, how) => {
    const { receiver, all } = throughTakeover(seed, address, how);
    expect(receiver.bodies()).toEqual(all);
  });

  test("a shared subscriber that is not durable gets every message up to the gap, and is told of that", () => {
    const { receiver, all } = throughTakeover(seed, NEWS, { options: SHARED });
    const bodies = receiver.bodies();
    expect(bodies).toEqual(all.slice(0, bodies.length));
    expect(receiver.error.description).toContain('may have missed messages: engine "A"');
  });
});

describe.each(["crash", "restart"])(
  "what a subscriber had borrowed before a %s of its subscription's engine",
  (end) => {
    test.each([
      ["more were waiting there", 10],
      ["that engine had no more", 5],
    ])("goes back ahead of later messages, if %s", (_, count) => {
      const { A, b, c, clock } = clustered();
      const [first, publisher] = [b.receiver(NEWS, { ...DURABLE, credit: 5 }), c.sender(NEWS)];
      publisher.sendAll(...times(count, (n) => persistent(n)));
      A[end]();
      clock.run(REDIAL_MS);
      publisher.send(persistent(count));
      first.suspend();
      clock.run(LINGER_MS);
      expect(b.receiver(NEWS, DURABLE).bodies()).toEqual(times(count + 1, Number));
    });
  },
);

test("the engine of a sender that is taken over does not send round its stored messages while its links come up", () => {
  const { A, C, a, c, wire, clock } = clustered();
  const subscriber = a.receiver(NEWS, DURABLE);
  wire("A", "C").block("C");
  c.sender(NEWS).sendAll(...times(3, (n) => persistent(n)));
  C.kill();
  wire("A", "C").cut();
  wire("A", "C").unblock("C");
  clock.run(100);
  C.revive();
  clock.run(200);
  clientOf(C).sender(NEWS).send(persistent(3));
  wire("A", "C").heal();
  clock.run(REDIAL_MS);
  expect([subscriber.bodies(), pathOf(A, "C")]).toEqual([[0, 1, 2, 3], ["C"]]);
});

test("two running engines that lose their link go round at once, and one that starts without it does soon", () => {
  const { A, C, wire, clock } = clustered();
  wire("A", "C").cut();
  clock.run(10);
  expect(pathOf(C, "A")).toEqual(["B", "A"]);
  A.crash();
  clock.run(REDIAL_MS);
  expect([pathOf(C, "A"), pathOf(A, "C")]).toEqual([
    ["B", "A"],
    ["B", "C"],
  ]);
});

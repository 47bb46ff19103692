import { describe, expect, test } from "vitest";
import { clustered } from "../../engine/address/points/support.ts";
import { times } from "../../support/scene.ts";
import { LINGER_MS, routedQueue } from "../support.ts";

const SHARED = { name: "s", source: { capabilities: ["shared", "global"] } };
const group = (id, count) => times(count, (n) => ({ group_id: id, body: `${id} ${n}` }));
const bodies = (messages) => messages.map(({ body }) => body);

/** The messages are on A, which is the first to be asked for them, and `consume` attaches on the given engine. */
function inCluster(engine, address, options = {}) {
  const parts = clustered({}, { engines: "AB" });
  const consume = (credit) =>
    parts[engine].receiver(address, { ...options, name: options.name && `s|${credit}`, credit });
  return { ...parts, consume, sender: parts.a.sender(address) };
}

function acrossRoute(options = {}) {
  const parts = routedQueue(options);
  return { ...parts, consume: (credit) => parts.b.receiver("q", { credit }) };
}

describe.each([
  ["a queue, read on A", () => inCluster("a", "q")],
  ["a queue, read on B", () => inCluster("b", "q")],
  ["a queue across a route", acrossRoute],
  ["a shared subscription, read on A", () => inCluster("a", "topic://t", SHARED)],
  ["a shared subscription, read on B", () => inCluster("b", "topic://t", SHARED)],
])("on %s", (_, setUp) => {
  test("other groups pass 1,000 messages that wait for a busy consumer, which later gets its own in order", () => {
    const { consume, sender, clock } = setUp();
    const [waiting, others] = [group("busy", 1000), times(20, (n) => group(`other-${n}`, 1)).flat()];
    const busy = consume(1);
    sender.send(waiting[0]);
    const idle = consume(1000);
    sender.sendAll(...waiting.slice(1, 500));
    sender.sendAll(...waiting.slice(500), ...others);
    expect(idle.bodies()).toEqual(bodies(others));
    clock.run(LINGER_MS);
    busy.grant(1000);
    expect([busy.bodies(), idle.bodies()]).toEqual([bodies(waiting), []]);
  });

  test("no group waits for a consumer that it does not belong to", () => {
    const { consume, sender } = setUp();
    const [busy, idle] = [consume(2), consume(100)];
    // After this, the home and the consumers' engine differ on whose turn it is.
    sender.send("plain");
    busy.expect("plain").release();
    for (const id of "abcd") sender.sendAll(...group(id, 1));
    for (const id of "abcd") sender.sendAll(...group(id, 5).slice(1));
    const got = idle.take().flatMap(({ message }) => message.group_id ?? []);
    expect(got).toHaveLength(5 * new Set(got).size);
    expect(new Set(got).size).toBeGreaterThanOrEqual(2);
    expect(busy.take()).toHaveLength(1);
  });
});

test("however many groups are busy, most of their messages stay at the home", () => {
  const { A, consume, sender, clock } = acrossRoute();
  const busy = consume(3);
  for (const id of "abc") sender.sendAll(...group(id, 1));
  const idle = consume(1000);
  for (const id of "abc") sender.sendAll(...group(id, 500));
  sender.send("plain");
  clock.run(LINGER_MS);
  expect([busy.take().length, idle.bodies()]).toEqual([3, ["plain"]]);
  expect(A.queue("q").depth).toBeGreaterThanOrEqual(700);
});

test("an exclusive queue keeps its order across groups while its consumer is behind", () => {
  const { consume, sender, wire, clock } = acrossRoute({ exclusive: true });
  const [active, standby] = [consume(200), consume(1000)];
  const messages = [...group("a", 300), ...group("b", 100)];
  wire("A", "B").delayMs = 10;
  sender.sendAll(...messages);
  active.grant(0);
  clock.run(100);
  active.grant(1000);
  clock.run(LINGER_MS);
  expect([active.bodies(), standby.bodies()]).toEqual([bodies(messages), []]);
});

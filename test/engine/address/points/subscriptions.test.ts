import { describe, expect, test } from "vitest";
import { clientOf, consumed, LINGER_MS, REDIAL_MS } from "../../../peers/support.ts";
import { allQueuesOf } from "../../../support/engine-internals.ts";
import { noLocalFilter } from "../../../support/peer.ts";
import { persistent, times } from "../../../support/scene.ts";
import { asking, clustered } from "./support.ts";

const NEWS = "topic://news";
const SOLE = { desired_capabilities: ["sole-connection-for-container"] };
const durably = (client, options = {}) => client.receiver(NEWS, { name: "feed", source: { durable: 2 }, ...options });
const sharing = (client, durable = 0, pool = "pool") =>
  client.receiver(NEWS, { name: `${pool}|global`, source: { durable, capabilities: ["shared", "global"] } });
const app = (broker) => clientOf(broker, { containerId: "app" });

test("each subscriber on any engine gets one copy of what is published on any", () => {
  const { a, b, c } = clustered();
  const subscribers = [a.receiver(NEWS), b.receiver("topic://>"), c.receiver(NEWS)];
  for (const [name, client] of Object.entries({ a, b, c })) client.sender(NEWS).send(name);
  expect(subscribers.map(consumed)).toEqual(times(3, () => ["a", "b", "c"]));
});

test.each([
  ["a subscriber", (client) => client.receiver(NEWS)],
  ["a durable subscriber", durably],
  ["a shared subscriber", sharing],
])("%s misses nothing that is published once it is attached, however slow the links", (_, subscribe) => {
  const { b, c, slow, clock } = clustered();
  const publisher = c.sender(NEWS);
  slow(80);
  const subscriber = subscribe(b);
  while (!subscriber.attached) clock.run(1);
  publisher.send("at once");
  clock.run(1000);
  subscriber.expect("at once");
});

test("a request on a topic is not failed by an engine whose subscribers do not want it", () => {
  const { a, b, c } = clustered({ topics: { news: { noResponder: "reject" } } });
  const [, keen] = [b.receiver(NEWS, { selector: "colour = 'red'" }), c.receiver(NEWS)];
  const replies = a.temporary();
  a.sender(NEWS).send({ ...asking(replies.address), message_annotations: { "x-opt-homeward-report-to": true } });
  keen.expect("tea");
  replies.expectSilence();
});

describe("a durable subscription", () => {
  test("is found from any engine, with what was published while its subscriber was away", () => {
    const { B, C, a, b, cluster, clock } = clustered();
    const first = durably(app(B));
    a.sender(NEWS).sendAll(persistent("seen"), persistent("unseen"));
    first.expect("seen").accept();
    first.peer.close();
    b.sender(NEWS).send(persistent("later"));
    for (const broker of Object.values(cluster.brokers)) broker.restart();
    clock.run(REDIAL_MS);
    expect(durably(app(C)).bodies()).toEqual(["unseen", "later"]);
  });

  test("has one consumer in the whole cluster", () => {
    const { A, B, C, clock } = clustered();
    durably(app(B));
    const rivals = [A, B, C].map((broker) => durably(app(broker), { name: "feed|2" }));
    clock.run(2000);
    for (const { error } of rivals) expect(error.description).toMatch(/already has its consumer/);
  });

  test("passes to its subscriber's new connection when the engine of the old one has gone silent", () => {
    const { B, C, a, wire, clock } = clustered();
    const jms = (broker) => clientOf(broker, { containerId: "app", open: SOLE });
    durably(jms(B));
    for (const other of "AC") wire("B", other).silence();
    const client = jms(C);
    clock.run(2000);
    const subscriber = durably(client);
    clock.run(4000);
    a.sender(NEWS).send("news");
    subscriber.expect("news");
  });

  test.each([
    ["before", "BC"],
    ["after", "CB"],
  ])("is not claimed by an abandoned attach that arrives %s the next, from a clock that is ahead", (_, order) => {
    const { B, C, a, wire, slow, clock } = clustered();
    const jms = (broker) =>
      clientOf(broker, { containerId: "app", open: { properties: { "homeward:instance": "1" } } });
    B.machine.step(600_000);
    const earlier = jms(B);
    for (const engine of order) wire("A", engine).block("A");
    durably(earlier);
    earlier.close();
    const subscriber = durably(jms(C));
    slow(10);
    for (const engine of order) {
      wire("A", engine).unblock("A");
      clock.run(1);
    }
    clock.run(1000);
    a.sender(NEWS).send("news");
    clock.run(1000);
    expect(subscriber.error).toBeUndefined();
    subscriber.expect("news");
  });

  test("waits for an earlier connection whose engine is out of reach, and has a clock that is ahead", () => {
    const { B, C, a, wire, clock } = clustered();
    const jms = (broker) =>
      clientOf(broker, { containerId: "app", open: { properties: { "homeward:instance": "1" } } });
    B.machine.step(600_000);
    durably(jms(B));
    wire("A", "B").block("A");
    const subscriber = durably(jms(C));
    clock.run(1000);
    wire("A", "B").unblock("A");
    clock.run(1000);
    a.sender(NEWS).send("news");
    clock.run(1000);
    expect(subscriber.error).toBeUndefined();
    subscriber.expect("news");
  });

  test("is ended from any engine, by its name alone", () => {
    const { A, B, C, a } = clustered();
    durably(app(B)).suspend();
    a.sender(NEWS).send(persistent("never read"));
    const found = app(C).receiver(undefined, { name: "feed", source: null, credit: 0 });
    expect(found.address).toBe("news");
    found.detach();
    expect([found.error, A.engine.management.summarizeQueues()]).toEqual([undefined, []]);
    expect(app(B).receiver(undefined, { name: "feed", source: null }).error.description).toMatch(
      /no durable subscription/,
    );
  });

  test("that is replaced takes with it the messages that another engine still has", () => {
    const { B, a, wire, clock } = clustered();
    const subscriber = app(B);
    const first = durably(subscriber);
    wire("A", "B").delayMs = 5;
    a.sender(NEWS).send(persistent("old"));
    first.suspend();
    const second = durably(subscriber, { selector: "JMSPriority = 4" });
    clock.run(LINGER_MS);
    a.sender(NEWS).send(persistent("new"));
    clock.run(LINGER_MS);
    expect(second.bodies()).toEqual(["new"]);
  });

  test("can be without its own client's messages, wherever that publishes", () => {
    const { B, c } = clustered();
    const own = app(B);
    const subscriber = durably(own, { source: { durable: 2, filter: { "no-local": noLocalFilter() } } });
    own.sender(NEWS).send("mine");
    c.sender(NEWS).send("theirs");
    expect(subscriber.bodies()).toEqual(["theirs"]);
  });

  test("gets what an engine publishes that has never heard of it, while its home is down", () => {
    const { A, B, C, clock } = clustered();
    C.kill();
    durably(app(B)).peer.close();
    A.kill();
    C.revive();
    clock.run(REDIAL_MS);
    clientOf(C).sender(NEWS).send(persistent("blind"));
    A.revive();
    clock.run(REDIAL_MS);
    durably(app(B)).expect("blind");
  });

  test("keeps a consumer of Homeward's client that comes back while its home is away for long", async () => {
    const { A, B, b, clock } = clustered();
    const [client, bodies] = [await B.connect(), []];
    await clock.until(client.subscribe("news", ({ body }) => bodies.push(body), { name: "feed", durable: true }));
    A.kill();
    B.pipes[0].cut();
    await clock.until(client.send("q@B", "is not held up for good"));
    await clock.pass(50_000);
    b.sender(NEWS).send(persistent("kept"));
    A.revive();
    await clock.pass(REDIAL_MS + 1000);
    expect([bodies, B.errors.map(({ code }) => code)]).toEqual([["kept"], ["disconnected"]]);
  });

  test("waits for its home to be taken over, and no longer than that should take", () => {
    const { A, B, clock } = clustered();
    A.kill();
    const refused = durably(app(B));
    clock.run(20_000);
    expect(refused.error.description).toBe('engine "A" did not answer within 20s');
    const patient = durably(app(B));
    clock.run(8000);
    A.revive();
    clock.run(1000);
    expect(patient.address).toBe(NEWS);
  });
});

test.each([0, 2])(
  "the members of a shared subscription (durable: %i) divide its messages across engines",
  (durable) => {
    const { a, b, c } = clustered();
    const members = [a, b, c].map((client) => sharing(client, durable));
    c.sender(NEWS).sendAll(...times(6, (n) => `${n}`));
    const shares = members.map(consumed);
    expect([shares.map(({ length }) => length), shares.flat().sort().join("")]).toEqual([[2, 2, 2], "012345"]);
  },
);

test.each([durably, sharing])("subscriptions that have ended leave nothing on any engine (%#)", (subscribe) => {
  const { A, B, a, clock } = clustered();
  const sizes = () =>
    [A, B].map(({ engine, store }) =>
      [allQueuesOf({ engine }), store.queues(), store.notes()].map((all) => [...all].length),
    );
  const publisher = a.sender(NEWS);
  const cycle = (n) => {
    const client = clientOf(B);
    const subscriber = subscribe(client, subscribe === sharing ? 0 : {}, `pool${n}`);
    publisher.send(persistent("news"));
    subscriber.expect("news").accept();
    subscriber.detach();
    client.close();
    clock.run(LINGER_MS);
    return sizes();
  };
  const first = cycle(0);
  expect([1, 2, 3].map(cycle).at(-1)).toEqual(first);
});

describe("a client id", () => {
  const claim = (broker, properties = {}) => clientOf(broker, { containerId: "app", open: { ...SOLE, properties } });

  test("is one connection's in the whole cluster, until that closes", () => {
    const { B, C } = clustered();
    const first = claim(B);
    expect(claim(C).closeError.description).toBe('client id "app" is in use by another connection');
    first.close();
    expect(claim(C).closeError).toBeUndefined();
  });

  test("is not given twice to two that ask at once", () => {
    const { B, C, slow, clock } = clustered();
    slow(20);
    const rivals = [claim(B), claim(C)];
    clock.run(100);
    expect(rivals.filter(({ closeError }) => closeError === undefined).length).toBeLessThan(2);
  });

  test("passes to the same running client on another engine", () => {
    const { B, C } = clustered();
    const [old, anew] = [B, C].map((broker) => claim(broker, { "homeward:instance": "one" }));
    expect([old.closeError?.description, anew.closeError]).toEqual(["the client has connected anew", undefined]);
  });

  test("can be had while another engine is silent", () => {
    const { B, wire, clock } = clustered();
    wire("A", "B").silence();
    const client = claim(B);
    clock.run(2000);
    expect(client.sender("q").send("hello").outcome).toBe("accepted");
  });
});

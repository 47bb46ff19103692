import { describe, expect, test, vi } from "vitest";
import { clientOf } from "../../peers/support.ts";
import { memoryUsedBy } from "../../support/engine-internals.ts";
import { Network } from "../../support/network.ts";
import { Peer } from "../../support/peer.ts";
import { persistent, scene, times } from "../../support/scene.ts";
import { VirtualCluster } from "../../support/virtual-cluster.ts";

const KIB = 1024;
const BODY_BYTES = 128 * KIB;
/** Room for 32 bodies. */
const LIMIT = { maxMemory: "4 MiB" };
const SUBSCRIBERS = 40;
/** One body or two, and an entry for each subscription. */
const ABOUT_ONE_BODY = 3 * BODY_BYTES;
/** A client that takes one small frame, and then no more. */
const STALLED = { window: 1, maxFrameSize: 4 * KIB };
const UNDELIVERED = "$sys.undelivered";

const bodyOf = (name = "") => `${name}`.padEnd(BODY_BYTES, ".");
const subscribe = (peer, index, options = {}) =>
  peer.receiver("topic://news", { name: `s${index}`, source: { durable: 2 }, ...options });

/** A persistent publication that is only in the store, for subscriptions whose subscribers are away. */
function storedPublication(fields = {}, peerOptions = (_index) => ({})) {
  const parts = scene(LIMIT);
  const { broker, peer } = parts;
  const connect = (index, options = {}) => new Peer(broker, { ...peerOptions(index), ...options });
  const owner = clientOf(broker, { containerId: "owner" });
  for (let index = 0; index < SUBSCRIBERS; index++) {
    const own = peerOptions(index).containerId ? connect(index) : owner;
    subscribe(own, index).suspend();
    if (own !== owner) own.close();
  }
  expect(peer.sender("topic://news").send(persistent(bodyOf(), fields)).outcome).toBe("accepted");
  expect(memoryUsedBy(broker)).toBeLessThan(ABOUT_ONE_BODY);
  broker.restart();
  return {
    ...parts,
    connect: (index = 0, options = {}) =>
      connect(index, { containerId: peerOptions(index).containerId ?? "owner", ...options }),
  };
}

const ownConnections = (index) => ({ containerId: `subscriber-${index}` });

function expectCallsToWork(broker) {
  const peer = clientOf(broker);
  const [service, replies] = [peer.receiver("service"), peer.temporary()];
  peer.sender("service").send(persistent("?", { message_id: "1", reply_to: replies.address }));
  service.expect("?").accept();
  peer.sender(replies.address).send({ correlation_id: "1", body: "!" });
  replies.expect("!").accept();
  expect(broker.warnings).toEqual([]);
}

/** The most changes of one kind that any commit had from here on. */
function watchCommits(store, kind) {
  const from = store.commits.length;
  return () => Math.max(...store.commits.slice(from).map((kinds) => kinds.filter((each) => each === kind).length));
}

describe("subscribers that stop reading", () => {
  test("share the body that each has read from the store, which counts until the last has it", () => {
    const { broker, connect } = storedPublication({ ttl: 60_000 }, ownConnections);
    const receivers = times(SUBSCRIBERS, (index) => subscribe(connect(index, STALLED), index));
    expect(memoryUsedBy(broker)).toBeGreaterThan(BODY_BYTES);
    expect(memoryUsedBy(broker)).toBeLessThan(ABOUT_ONE_BODY);
    expectCallsToWork(broker);
    for (const receiver of receivers) {
      receiver.peer.openWindow(1000);
      receiver.expect(bodyOf()).accept();
    }
    expect(memoryUsedBy(broker)).toBe(0);
  });

  test("share a body that each gets under another header and other annotations", () => {
    const { broker, peer, clock } = scene(LIMIT);
    const receivers = times(SUBSCRIBERS, () => clientOf(broker, STALLED).receiver("topic://news", { credit: 0 }));
    peer.sender("topic://news").send({ ttl: 60_000, reply_to: "answers", body: bodyOf() });
    clock.run(1000);
    for (const receiver of receivers) receiver.grant(1);
    expect(memoryUsedBy(broker)).toBeLessThan(ABOUT_ONE_BODY);
    receivers[0].peer.openWindow(1000);
    receivers[0].expect({ ttl: 59_000, message_annotations: { "x-opt-jms-reply-to": 0 }, body: bodyOf() });
  });

  test.each([
    ["its session window is shut", (broker) => clientOf(broker, STALLED)],
    ["its socket is full", (broker) => clientOf(broker)],
  ])("keep a message that was sent settled in the count while %s", (_, connect) => {
    const { broker, peer } = scene(LIMIT);
    const reader = connect(broker);
    reader.receiver("q", { snd_settle_mode: 1 });
    reader.stopReading();
    peer.sender("q").send(bodyOf());
    expect(broker.queue("q").depth).toBe(0);
    expect(memoryUsedBy(broker)).toBeGreaterThan(BODY_BYTES);
    reader.close();
    expect(memoryUsedBy(broker)).toBe(0);
  });

  test("cannot fill the memory with different stored messages", () => {
    const { broker, peer, clock } = scene(LIMIT);
    const sender = peer.sender("q");
    for (let index = 0; index < SUBSCRIBERS; index++) sender.send(persistent(bodyOf(index)));
    broker.restart();
    const receivers = times(SUBSCRIBERS, () => clientOf(broker, STALLED).receiver("q", { credit: 1 }));
    expect(memoryUsedBy(broker)).toBeGreaterThan(16 * BODY_BYTES);
    expect(memoryUsedBy(broker)).toBeLessThan(21 * BODY_BYTES);
    expectCallsToWork(broker);

    const polling = clientOf(broker).receiver("q", { credit: 0 });
    polling.drain(1);
    expect(polling.credit).toBe(0);

    for (const receiver of receivers) receiver.peer.openWindow(1000);
    clock.run(100);
    const bodies = receivers.flatMap((receiver) => receiver.bodies());
    expect(bodies.map((body) => Number.parseInt(body, 10)).sort((a, b) => a - b)).toEqual(times(SUBSCRIBERS, Number));
  });
});

test("a transaction's publication counts once, before its commit and after", () => {
  const { broker, peer } = scene(LIMIT);
  const receivers = times(SUBSCRIBERS, (index) => subscribe(peer, index, { credit: 0 }));
  const coordinator = peer.coordinator();
  const txn = coordinator.declare();
  peer.sender("topic://news").send(persistent(bodyOf()), { txn });
  const before = memoryUsedBy(broker);
  expect(coordinator.commit(txn).outcome).toBe("accepted");
  for (const used of [before, memoryUsedBy(broker)]) expect(Math.floor(used / BODY_BYTES)).toBe(1);
  receivers[0].grant(1);
  receivers[0].expect(bodyOf());
});

test("the copies of a stored publication expire a few at a time", () => {
  const { broker, store, clock } = storedPublication({ ttl: 60_000 });
  const readsBefore = store.reads;
  store.hold();
  clock.run(60_000);
  expect(store.reads - readsBefore).toBe(2);
  store.release();
  clock.run();
  expect(broker.engine.management.dropCounts).toEqual({ expired: SUBSCRIBERS });
  expect(memoryUsedBy(broker)).toBe(0);
});

test("subscribers that all fail a publication with the same annotation give the store one copy of it", () => {
  const { broker, store, clock, connect } = storedPublication();
  const peer = connect();
  const receivers = times(SUBSCRIBERS, (index) => subscribe(peer, index));
  const received = receivers.map((receiver) => receiver.expect());
  const commit = vi.spyOn(store, "commit");
  const message_annotations = { "x-opt-why": "no" };
  peer.together(() => received.map((each) => each.modify({ delivery_failed: true, message_annotations })));
  const added = commit.mock.calls.flatMap(([changes]) => changes).filter(({ kind }) => kind === "add");
  expect([added.length, new Set(added.map(({ message }) => message)).size]).toEqual([SUBSCRIBERS, 1]);
  expect(memoryUsedBy(broker)).toBeLessThan(ABOUT_ONE_BODY);
  clock.run(10_000);
  receivers.at(-1).expect({ message_annotations, body: bodyOf() });
});

describe("when every subscriber rejects a publication", () => {
  function rejectAll(peer, receivers) {
    const received = receivers.map((receiver) => receiver.expect());
    peer.together(() => received.map((each) => each.reject()));
  }

  test("the dead letters in memory share its body", () => {
    const { broker, peer } = scene(LIMIT);
    const receivers = times(SUBSCRIBERS, () => peer.receiver("topic://news"));
    peer.sender("topic://news").send(bodyOf());
    rejectAll(peer, receivers);
    expect(broker.queue(UNDELIVERED).depth).toBe(SUBSCRIBERS);
    expect(memoryUsedBy(broker)).toBeLessThan(ABOUT_ONE_BODY);
    peer.receiver(UNDELIVERED, { credit: 1 }).expect(bodyOf());
  });

  test("the dead letters are stored a few at a time", () => {
    const { broker, store, connect } = storedPublication();
    const peer = connect();
    const receivers = times(SUBSCRIBERS, (index) => subscribe(peer, index));
    const mostAdditions = watchCommits(store, "add");
    rejectAll(peer, receivers);
    expect([broker.queue(UNDELIVERED).depth, mostAdditions()]).toEqual([SUBSCRIBERS, 2]);
    broker.crash();
    connect().receiver(UNDELIVERED, { credit: 1 }).expect(bodyOf());
  });

  test.each(["an unsubscribe", "a stop"])("none that waits its turn is lost at %s", (event) => {
    const { broker, store, clock, connect } = storedPublication();
    const peer = connect();
    const receivers = times(SUBSCRIBERS, (index) => subscribe(peer, index));
    store.hold();
    rejectAll(peer, receivers);
    if (event === "a stop") broker.shutDown();
    else peer.together(() => receivers.map((receiver) => receiver.detach()));
    clock.run(1);
    store.release();
    clock.run(1);
    if (event === "a stop") broker.revive();
    else expect(receivers.filter(({ detached }) => !detached || detached.error)).toEqual([]);
    expect(broker.queue(UNDELIVERED).depth).toBe(SUBSCRIBERS);
  });
});

test.each([
  ["persistent", persistent(bodyOf(), { ttl: 60_000 })],
  ["non-persistent", { body: bodyOf() }],
])(
  "a %s publication counts once on the engine of its subscribers, and once on that of their subscriptions",
  (_, sent) => {
    const network = new Network({});
    const cluster = new VirtualCluster(network);
    const [A, B] = [cluster.join("A", LIMIT), cluster.join("B", LIMIT)];
    network.clock.run(5000);
    const peer = clientOf(B);
    const receivers = times(SUBSCRIBERS, (index) => subscribe(peer, index));
    network.clock.run(1000);
    clientOf(A).sender("topic://news").send(sent);
    network.clock.run(1000);
    for (const broker of [A, B]) expect(memoryUsedBy(broker)).toBeLessThan(ABOUT_ONE_BODY);
    expect(receivers.map((receiver) => receiver.bodies().length)).toEqual(times(SUBSCRIBERS, () => 1));
    expectCallsToWork(B);
  },
);

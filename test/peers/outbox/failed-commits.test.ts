import { expect, test } from "vitest";
import { LAZY_COMMIT_MS, STORE_TIMEOUT_MS } from "../../../src/engine/persistence/journal.ts";
import { clustered } from "../../engine/address/points/support.ts";
import { Peer } from "../../support/peer.ts";
import { persistent, queueScene } from "../../support/scene.ts";
import { chain, clientOf, consumed, GLOBAL, LINGER_MS, REDIAL_MS, ring, routedQueue } from "../support.ts";

const FULL = new Error("disk full");
const RETRY_MS = 1000;

test("a message whose remote delivery fails to commit is delivered once the disk is back, in its order", () => {
  const { A, b, sender, clock } = routedQueue();
  sender.sendAll(persistent("a"), "b");
  A.store.failure = FULL;
  const receiver = b.receiver("q");
  clock.run(3 * RETRY_MS);
  A.store.failure = undefined;
  clock.run(RETRY_MS);
  expect(consumed(receiver)).toEqual(["a", "b"]);
  A.crash();
  expect(A.queue("q").depth).toBe(0);
});

test("a message whose return fails to commit goes home once the disk is back", () => {
  const { B, a, b, sender, clock } = routedQueue();
  sender.send(persistent("a"));
  const receiver = b.receiver("q");
  receiver.expect("a");
  B.store.failure = FULL;
  receiver.detach();
  clock.run(LINGER_MS);
  B.store.failure = undefined;
  clock.run(RETRY_MS);
  expect(a.receiver("q").bodies()).toEqual(["a"]);
});

test("an acknowledgement whose commit failed is stored later, and the engine is healthy again by itself", () => {
  const { broker, peer, sender, store, clock } = queueScene();
  sender.send(persistent("a"));
  const held = peer.receiver("q").expect("a");
  store.failure = FULL;
  held.accept();
  clock.run(LAZY_COMMIT_MS);
  store.failure = undefined;
  clock.run(RETRY_MS);
  expect(broker.engine.storeFailure).toBeUndefined();
  broker.crash();
  expect(broker.queue("q").depth).toBe(0);
});

test("a move that has no room does not keep acknowledgements from making some, and loses nothing", () => {
  const { broker, peer, sender, store } = queueScene();
  sender.sendAll(persistent("rejected"), persistent("accepted"));
  const [first, second] = peer.receiver("q").take();
  Object.assign(store, { failure: FULL, hasRoomToRemove: true });
  first.reject();
  second.accept();
  broker.clock.run(LAZY_COMMIT_MS);
  broker.crash();
  expect(new Peer(broker).receiver("q").bodies()).toEqual(["rejected"]);
});

test("an outbox transmits nothing that a crash could then send another way", () => {
  const { A, C, wire, clock, a } = ring({ A: {}, B: {}, C: { queues: { q: GLOBAL } } });
  const sender = a.sender("q@C");
  sender.send("settles the hop");
  for (const other of "BC") wire("A", other).cut();
  sender.send(persistent("once"));
  A.store.failure = FULL;
  wire("A", "C").heal();
  clock.run(REDIAL_MS);
  wire("A", "C").cut();
  wire("A", "B").heal();
  A.kill();
  A.store.failure = undefined;
  A.revive();
  clock.run(REDIAL_MS);
  expect(clientOf(C).receiver("q").bodies()).toEqual(["settles the hop", "once"]);
});

test("a non-persistent message that is passing through is not lost to one that is sent while commits fail", () => {
  const { B, a, b, c, clock } = chain({ A: {}, B: {}, C: { queues: { q: GLOBAL } } });
  const [far, near, receiver] = [a.sender("q@C"), b.sender("q@C"), c.receiver("q")];
  B.store.failure = FULL;
  far.sendAll(persistent("a"), "b");
  near.send("c");
  B.store.failure = undefined;
  clock.run(RETRY_MS);
  expect(consumed(receiver)).toEqual(["a", "b", "c"]);
});

test("nor is a transaction's, to one that is sent while its commit is overdue", () => {
  const { A, a, b, clock } = clustered({ queues: { q: { engines: ["B"] } } });
  const [coordinator, sender, receiver] = [a.coordinator(), a.sender("q"), b.receiver("q")];
  const txn = coordinator.declare();
  for (const message of [persistent("a"), "b"]) sender.send(message, { txn });
  A.store.hold();
  coordinator.commit(txn);
  clientOf(A).sender("q").send("c");
  clock.run(STORE_TIMEOUT_MS);
  A.store.release();
  clock.run();
  expect(consumed(receiver)).toEqual(["a", "b", "c"]);
});

const BEYOND_A_HORIZON = Array.from({ length: 600 }, (_, n) => persistent(`${n}`));

test("on a disk that takes no write at all, consumers get only what a crash would mark as redelivered", () => {
  const { broker, peer, sender, store, clock } = queueScene();
  sender.sendAll(...BEYOND_A_HORIZON);
  const receiver = peer.receiver("q", { credit: 1 });
  Object.assign(store, { failure: new Error("the disk has failed"), canRaiseFlag: false });
  receiver.grant(1000);
  clock.run(3 * RETRY_MS);
  const seen = consumed(receiver).length;
  expect(seen).toBeGreaterThan(100);
  expect(seen).toBeLessThan(600);
  broker.kill();
  store.failure = undefined;
  broker.revive();
  const again = new Peer(broker).receiver("q", { credit: seen }).take();
  expect(again.map(({ message }) => message.delivery_count)).toEqual(Array(seen).fill(1));
});

test("on a disk too full for a commit consumers go on, and what they had comes marked after one crash or two", () => {
  const { broker, peer, sender, store } = queueScene();
  sender.sendAll(...BEYOND_A_HORIZON);
  store.failure = FULL;
  expect(consumed(peer.receiver("q", { credit: 1000 }))).toHaveLength(600);
  broker.kill();
  store.failure = undefined;
  broker.revive();
  broker.clock.run(RETRY_MS);
  expect(store.overrun.isRaised).toBe(false);
  broker.crash();
  const again = new Peer(broker).receiver("q", { credit: 1000 }).take();
  expect(again.map(({ message }) => message.delivery_count)).toEqual(Array(600).fill(1));
});

test("consumers that wait for want of the flag go on once it can be raised, though commits still fail", () => {
  const { peer, sender, store, clock } = queueScene();
  sender.sendAll(...BEYOND_A_HORIZON);
  Object.assign(store, { failure: FULL, canRaiseFlag: false });
  const receiver = peer.receiver("q", { credit: 1000 });
  clock.run(3 * RETRY_MS);
  expect(consumed(receiver)).toEqual([]);
  store.canRaiseFlag = true;
  clock.run(RETRY_MS);
  expect(consumed(receiver)).toHaveLength(600);
});

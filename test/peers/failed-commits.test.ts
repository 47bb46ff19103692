import { expect, test } from "vitest";
import { Peer } from "../support/peer.ts";
import { persistent, queueScene } from "../support/scene.ts";
import { clientOf, consumed, GLOBAL, LINGER_MS, REDIAL_MS, ring, routedQueue } from "./support.ts";

const FULL = new Error("disk full");
const RETRY_MS = 1000;

test("a message whose loan fails to commit is lent once the disk is back, in its order", () => {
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

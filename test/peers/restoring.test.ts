import { expect, test } from "vitest";
import { copyOfStore } from "../support/copy-of-store.ts";
import { bodiesIn, persistent, times } from "../support/scene.ts";
import { chain, clientOf, consumed, GLOBAL, REDIAL_MS } from "./support.ts";

/** Copies an engine's store, and returns what puts the copy back while the engine is down. */
function backUp(broker) {
  const { store, clock } = broker;
  const backup = copyOfStore(store);
  return () => {
    broker.kill();
    const removals = Array.from(store.queues(), ({ id }) => ({ kind: "remove-queue", queueId: id }));
    store.commit([...removals, ...backup], () => {});
    clock.run();
    broker.revive();
  };
}

/** B has sent far more to A since its backup than its horizon allows for, and has just been restored. */
function restoredSender() {
  const parts = chain({ A: { queues: { q: GLOBAL } }, B: {} });
  const { B, a, b, wire } = parts;
  const sender = b.sender("q@A");
  sender.send(persistent("before the backup"));
  const restore = backUp(B);
  sender.sendAll(...times(600, () => persistent("after the backup")));
  const receiver = a.receiver("q", { credit: 1000 });
  expect(consumed(receiver)).toHaveLength(601);
  a.close();
  B.clock.run(1000);
  wire("A", "B").cut();
  restore();
  return { ...parts, send: (body) => clientOf(B).sender("q@A").send(persistent(body)).outcome };
}

test("what an engine sends after it is restored from a backup is not taken for what it sent before", () => {
  const { A, B, heal, send } = restoredSender();
  expect(send("while apart")).toBe("accepted");
  B.crash();
  heal("A", "B");
  expect(send("when joined")).toBe("accepted");
  expect(bodiesIn(A)).toEqual(["while apart", "when joined"]);
});

test("that holds if the neighbour dies before it has stored the news", () => {
  const { A, heal, clock, send } = restoredSender();
  send("new");
  A.store.hold();
  heal("A", "B");
  A.crash();
  clock.run(2 * REDIAL_MS);
  expect(bodiesIn(A)).toEqual(["new"]);
});

test("it holds too if the neighbour cannot store the news at first", () => {
  const { A, heal, clock, send } = restoredSender();
  send("new");
  A.store.failure = new Error("the disk is full");
  heal("A", "B");
  A.store.failure = undefined;
  clock.run(REDIAL_MS);
  expect(bodiesIn(A)).toEqual(["new"]);
});

test("a restored engine goes on receiving", () => {
  const { A, b, clock } = chain({ A: { queues: { q: GLOBAL } }, B: {} });
  const sender = b.sender("q@A");
  sender.send(persistent("kept"));
  const restore = backUp(A);
  sender.send(persistent("newer than the backup"));
  restore();
  sender.send(persistent("new"));
  clock.run(REDIAL_MS);
  expect(bodiesIn(A)).toEqual(["kept", "new"]);
});

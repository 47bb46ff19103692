import { expect, test } from "vitest";
import { StreamSpace } from "../../../src/store/stream-space.ts";
import { chain, GLOBAL, REDIAL_MS } from "../../peers/support.ts";
import { Peer } from "../../support/peer.ts";
import { bodiesIn, outcomes, persistent, times } from "../../support/scene.ts";
import { VirtualBroker } from "../../support/virtual-broker.ts";

const MIB = 2 ** 20;
const POLL_MS = 100;
const bulky = (name, fields = {}) => persistent(String(name).padEnd(100_000, "."), fields);

/** Of 64 MiB, backlogs leave 16 MiB free, short ones 8 MiB, and replies 2 MiB. */
function limit(broker) {
  const space = new StreamSpace();
  const setFree = (freeBytes) =>
    space.beginMeasuring()([
      { subject: "the account", setting: "max_file", limitBytes: 64 * MIB, freeBytes, lagBytes: 0 },
    ]);
  broker.store.space = space;
  broker.restart();
  setFree(64 * MIB);
  return setFree;
}

function withSpace() {
  const broker = new VirtualBroker();
  const setFree = limit(broker);
  return { broker, clock: broker.clock, peer: new Peer(broker), setFree };
}

test("a persistent message for a backlog is refused at once with the cause, until there is space again", () => {
  const { peer, setFree } = withSpace();
  const sender = peer.sender("q");
  setFree(15 * MIB);
  const [refused, unstored] = [sender.send(persistent("1")), sender.send("2")];
  expect([refused.error.description, unstored.outcome]).toEqual([
    "NATS is out of space: the account has 15 MiB of 64 MiB free, and 16 MiB is kept for consumers; consume messages, or raise max_file",
    "accepted",
  ]);
  setFree(17 * MIB);
  expect(sender.send(persistent("3")).outcome).toBe("accepted");
});

test.each([
  [9, ["rejected", "accepted", "accepted"]],
  [3, ["rejected", "rejected", "accepted"]],
  [1, ["rejected", "rejected", "rejected"]],
])("with %i MiB free, a backlog, a queue that keeps up and a reply get %j", (freeMib, expected) => {
  const { peer, setFree } = withSpace();
  peer.receiver("read");
  peer.sender("quotes").send(persistent("tea?", { message_id: "1", reply_to: "replies" }));
  setFree(freeMib * MIB);
  const sent = [
    peer.sender("unread").send(persistent("a")),
    peer.sender("read").send(persistent("b")),
    peer.sender("replies").send(persistent("c", { correlation_id: "1" })),
  ];
  expect(outcomes(sent)).toEqual(expected);
});

test("a transaction that consumes may send to a backlog, and one that only sends may not", () => {
  const { broker, peer, setFree } = withSpace();
  peer.sender("in").send(persistent("order"));
  setFree(3 * MIB);
  const [coordinator, sender, [delivery]] = [peer.coordinator(), peer.sender("out"), peer.receiver("in").take()];
  const [moving, sending] = [coordinator.declare(), coordinator.declare()];
  delivery.acceptIn(moving);
  sender.send(persistent("invoice"), { txn: moving });
  sender.send(persistent("advert"), { txn: sending });
  expect(outcomes([coordinator.commit(moving), coordinator.commit(sending)])).toEqual(["accepted", "rejected"]);
  expect([bodiesIn(broker, "in"), bodiesIn(broker, "out")]).toEqual([[], ["invoice"]]);
});

test("a burst is let in by parts, so that other engines' bursts fit too", () => {
  const { broker, clock, peer, setFree } = withSpace();
  setFree(24 * MIB);
  broker.store.hold();
  const sent = peer.sender("q").sendAll(...times(50, bulky));
  broker.store.release();
  clock.run();
  expect(outcomes(sent).filter((outcome) => outcome === "accepted")).toHaveLength(32);
  clock.run(POLL_MS);
  expect(outcomes(sent)).toEqual(times(50, () => "accepted"));
});

test("messages go to a consumer on another engine in commits that fit", () => {
  const { A, B, clock } = chain({ A: { queues: { q: GLOBAL } }, B: {} });
  const setFree = limit(A);
  clock.run(REDIAL_MS);
  new Peer(A).sender("q").sendAll(...times(30, bulky));
  setFree(3 * MIB);
  A.store.commits.length = 0;
  const receiver = new Peer(B).receiver("q@A");
  clock.run(POLL_MS);
  const moves = A.store.commits.map((kinds) => kinds.filter((kind) => kind === "add").length);
  expect([Math.max(...moves), receiver.bodies().length]).toEqual([6, 30]);
});

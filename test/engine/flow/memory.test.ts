import { expect, test } from "vitest";
import { memoryUsedBy, queueOf } from "../../support/engine-internals.ts";
import { scene, times } from "../../support/scene.ts";

const MIB = 1024 ** 2;

function stalledSubscribers(count: number) {
  const parts = scene({ maxMemory: "64 MiB" });
  const subscribers = times(count, () => parts.peer.receiver("topic://news", { credit: 0 }));
  return { ...parts, subscribers, publisher: parts.peer.sender("topic://news") };
}

test("a publication counts once, however many stalled subscribers hold it, and no call notices", () => {
  const { broker, peer, publisher } = stalledSubscribers(1000);
  expect(publisher.send("x".repeat(3 * MIB)).outcome).toBe("accepted");
  expect(memoryUsedBy(broker)).toBeGreaterThan(3 * MIB);
  expect(memoryUsedBy(broker)).toBeLessThan(4 * MIB);

  const [service, replies] = [peer.receiver("service"), peer.temporary()];
  const [requestor, responder] = [peer.sender("service"), peer.sender(replies.address)];
  const outcomes = times(200, (n) => {
    const request = requestor.send({ message_id: `${n}`, reply_to: replies.address, body: "?" });
    service.expect().accept();
    const reply = responder.send({ correlation_id: `${n}`, body: "!" });
    replies.expect().accept();
    return [request.outcome, reply.outcome];
  });
  expect(outcomes).toEqual(times(200, () => ["accepted", "accepted"]));
  expect([broker.engine.management.dropCounts, broker.warnings]).toEqual([{}, []]);
});

test("it counts until the last subscription has let it go", () => {
  const { broker, publisher, subscribers } = stalledSubscribers(3);
  publisher.send("x".repeat(MIB));
  const last = subscribers.pop();
  for (const subscriber of subscribers) subscriber.detach();
  expect(memoryUsedBy(broker)).toBeGreaterThan(MIB);
  last.detach();
  expect(memoryUsedBy(broker)).toBe(0);
});

test("the ids that the broker decodes count beside the bytes that they came in", () => {
  const { broker, peer } = scene();
  peer.sender("q").send({ correlation_id: "x".repeat(100_000), body: "" });
  expect(memoryUsedBy(broker)).toBeGreaterThan(200_000);
});

test("a small message that waits keeps no other bytes alive", () => {
  const { broker, peer } = scene();
  peer.sender("q").sendAll("a", "b", "c");
  const kept = [];
  queueOf(broker, "q").bulk.takeBacklog(({ envelope: { bytes } }) => kept.push(bytes.buffer.byteLength - bytes.length));
  expect(kept).toEqual([0, 0, 0]);
});

test("a publication for 300 durable subscriptions is stored once, and takes little of maxMemory", () => {
  const { broker, peer } = scene({ maxMemory: "64 MiB" });
  broker.store.bytesPerMessage = 200;
  times(300, (n) => peer.receiver("topic://news", { name: `s${n}`, source: { durable: 2 }, credit: 0 }));
  expect(peer.sender("topic://news").send({ durable: true, body: "x".repeat(MIB) }).outcome).toBe("accepted");
  expect(broker.store.largestRecordBytes).toBeLessThan(1.1 * MIB);
  expect(memoryUsedBy(broker)).toBeLessThan(3 * MIB);
});

test("a persistent message is refused for good if there is no room for the store's copy beside it", () => {
  const { broker, peer } = scene({ maxMemory: "1 MiB" });
  broker.store.bytesPerMessage = 0;
  const [receiver, sender] = [peer.receiver("q"), peer.sender("q")];
  const { error } = sender.send({ durable: true, body: "x".repeat(0.6 * MIB) });
  expect(error.description).toMatch(/this message would take 6\d\d(\.\d)? KiB more, .*maxMemory: 1 MiB/);
  expect(Object.values(error.info)).toEqual([true]);
  expect(sender.send("x".repeat(0.6 * MIB)).outcome).toBe("accepted");
  receiver.expect().accept();
  expect(sender.send({ durable: true, body: "x".repeat(0.4 * MIB) }).outcome).toBe("accepted");
});

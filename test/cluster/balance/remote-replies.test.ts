import { describe, expect, test } from "vitest";
import { FAILURE_PROPERTY } from "../../../src/amqp/message/conventions.ts";
import { answer, asking } from "../../engine/address/points/support.ts";
import { boundFor, instanceOn, withShop } from "./support.ts";

function statsOf(broker) {
  const { requests, timeouts, failures, latencies, latencySumMs } = broker.engine.management
    .serviceFigures()
    .find(({ name }) => name === "quotes").total;
  return { requests, timeouts, failures, replies: latencies.reduce((sum, count) => sum + count), latencySumMs };
}

describe("a request from A, whose reply is read on B,", () => {
  const readers = {
    "a clustered queue": (b) => [b.receiver("replies"), "replies"],
    "B's point of a queue": (b) => [b.receiver("replies"), "replies@B"],
    "a topic": (b) => [b.receiver("topic://replies"), "topic://replies"],
    "a temporary queue": (b) => {
      const replies = b.temporary();
      return [replies, replies.address];
    },
  };

  describe.each(Object.entries(readers))("from %s,", (_, read) => {
    test.each([3, 700, 45_000])("is closed, and counted with its latency of %d ms", (latencyMs) => {
      const { A, b, c, clock, drain } = withShop({ timeout: "never" });
      const [replies, replyTo] = read(b);
      const [client, responder] = [instanceOn(A), c.receiver("quotes")];
      clock.run(100);
      client.sender("quotes").send({ ...asking(replyTo), ttl: 60_000 });
      drain("A");
      clock.run(latencyMs);
      expect(boundFor(client)).toBeUndefined();
      answer(responder);
      replies.expect("re tea").accept();
      clock.run(200);
      expect(boundFor(client)).toBeDefined();
      expect(A.engine.management.trackedRequests).toBe(0);
      clock.run(60_000);
      expect(statsOf(A)).toEqual({ requests: 1, replies: 1, timeouts: 0, failures: 0, latencySumMs: latencyMs });
    });
  });

  test("is counted as a failure if the reply is one, and is not closed by another's reply", () => {
    const { A, a, b, c, clock } = withShop();
    const [replies, responder] = [b.receiver("replies"), c.receiver("quotes")];
    a.sender("quotes").send(asking("replies"));
    c.sender("replies").send({ correlation_id: "ID:cocoa", body: "other" });
    replies.expect("other").accept();
    clock.run(1000);
    expect(statsOf(A)).toMatchObject({ replies: 0, failures: 0 });
    answer(responder, { application_properties: { [FAILURE_PROPERTY]: "failed" } });
    clock.run(1000);
    expect(statsOf(A)).toMatchObject({ replies: 0, failures: 1 });
  });

  test("is closed though the responder's engine tracks it too, for its reply's expiry", () => {
    const { A, a, b, clock } = withShop({}, { queues: { quotes: { replyExpiry: "inherit", engines: ["B"] } } });
    const [replies, responder] = [b.receiver("replies"), b.receiver("quotes")];
    a.sender("quotes").send({ ...asking("replies"), ttl: 5000 });
    answer(responder);
    replies.expect("re tea").accept();
    clock.run(10_000);
    expect(statsOf(A)).toMatchObject({ replies: 1, timeouts: 0 });
  });

  test("is not closed by a reply that was read before it, under the same id", () => {
    const { A, a, b, c, clock } = withShop();
    const replies = b.receiver("replies");
    c.sender("replies").send({ correlation_id: "ID:tea", body: "old" });
    replies.expect("old").accept();
    clock.run(1000);
    a.sender("quotes").send({ ...asking("replies"), ttl: 5000 });
    clock.run(10_000);
    expect(statsOf(A)).toMatchObject({ replies: 0, timeouts: 1 });
  });
});

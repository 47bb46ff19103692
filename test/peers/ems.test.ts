import { expect, test } from "vitest";
import { Network, routesTo } from "../support/network.ts";

test.each([
  ["A", "C"],
  ["C", "A"],
])("a requestor on %s gets its replies from a responder on %s, two hops away", async (asking, answering) => {
  const { clock, brokers } = new Network({
    A: { queues: { "queue.sample": { global: true } } },
    B: { routes: routesTo("A") },
    C: { routes: routesTo("B"), queues: { "queue.sample@A": { global: true } } },
  });
  const [requestor, responder] = [await brokers[asking].connect(), await brokers[answering].connect()];
  await clock.until(responder.respond("queue.sample", ({ body }) => `re ${body}`));
  const ways = [{}, { persistent: true }, { replyQueue: "replies" }, { replyQueue: "replies", persistent: true }];
  const replies = await clock.until(Promise.all(ways.map((way, n) => requestor.request("queue.sample", n, way))));
  expect(replies.map(({ body }) => body)).toEqual(["re 0", "re 1", "re 2", "re 3"]);
  expect(brokers.B.engine.summarizeQueues()).toEqual([]);
});

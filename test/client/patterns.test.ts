import { expect, test } from "vitest";
import { bodiesOf, echo, failureOf, range, twoClients, watch } from "../support/clients.ts";

async function withResponder(options = {}) {
  const scene = await twoClients();
  const seen = [];
  await scene.respond("quotes", (request) => seen.push(request) && request.body, options);
  return { ...scene, seen };
}

test("by default a reply quotes the message id and comes to a temporary queue", async () => {
  const { request, seen } = await withResponder();
  const reply = await request("quotes", "tea");
  expect(seen[0]).toMatchObject({ correlationId: undefined, replyTo: expect.stringMatching(/^\$TMP\$\.A\./) });
  expect(seen[0].messageId).toMatch(/^ID:/);
  expect(reply).toMatchObject({ body: "tea", correlationId: seen[0].messageId });
});

test("one temporary queue serves all calls, however many wait at once", async () => {
  const { clock, requestor, seen } = await withResponder({ concurrency: 500 });
  const replies = await clock.until(Promise.all(range(2500).map((n) => requestor.request("quotes", n))));
  expect(bodiesOf(replies)).toEqual(range(2500));
  expect(new Set(seen.map(({ replyTo }) => replyTo)).size).toBe(1);
});

test("message-id with a reply queue names it as the reply-to, and leaves nothing on it", async () => {
  const { broker, request, seen } = await withResponder();
  const reply = await request("quotes", "tea", { replyQueue: "replies" });
  expect(seen[0].replyTo).toBe("replies");
  expect(reply.correlationId).toBe(seen[0].messageId);
  expect(broker.queue("replies")).toMatchObject({ depth: 0, consumers: 0 });
});

test("correlation-id sends no reply-to, and the reply comes to the responder's fixed queue", async () => {
  const { request, seen } = await withResponder({ replyQueue: "replies" });
  const reply = await request("quotes", "tea", {
    pattern: "correlation-id",
    correlationId: "order-7",
    replyQueue: "replies",
  });
  expect(seen[0]).toMatchObject({ correlationId: "order-7", replyTo: undefined });
  expect(reply).toMatchObject({ body: "tea", correlationId: "order-7" });
});

test("a correlation id alone selects the mixed pattern, whose reply-to beats the fixed queue", async () => {
  const { broker, request, seen } = await withResponder({ replyQueue: "fixed" });
  const reply = await request("quotes", "tea", { correlationId: "order-7" });
  expect(seen[0].replyTo).toMatch(/^\$TMP\$/);
  expect(reply.correlationId).toBe("order-7");
  expect(broker.queue("fixed")).toBeUndefined();
});

test.each(["mixed", "correlation-id"])("%s makes up a correlation id that JMS allows", async (pattern) => {
  const { request, seen } = await withResponder({ replyQueue: "replies" });
  const reply = await request("quotes", "tea", { pattern, replyQueue: "replies" });
  expect(seen[0].correlationId).not.toMatch(/^ID:/);
  expect(reply.correlationId).toBe(seen[0].correlationId);
});

test("temporary-queue takes a reply that quotes nothing, and deletes its queue afterwards", async () => {
  const { broker, clock, requestor, collect, answer } = await twoClients();
  const requests = await collect("quotes");
  const calls = ["tea", "mate"].map((item) => requestor.request("quotes", item, { pattern: "temporary-queue" }));
  await clock.pass();
  for (const request of requests.toReversed()) await answer(request, request.body, { correlationId: undefined });
  expect(bodiesOf(await Promise.all(calls))).toEqual(["tea", "mate"]);
  expect(requests.map(({ replyTo }) => broker.queue(replyTo))).toEqual([undefined, undefined]);
});

test("a timeout after a reply that quotes nothing suggests the temporary-queue pattern", async () => {
  const { consume, responder, request } = await twoClients();
  await consume("quotes", ({ replyTo }) => responder.send(replyTo, "4.20"));
  expect((await failureOf(request("quotes", "tea"))).message).toContain('needs pattern "temporary-queue"');
});

test.each([undefined, "replies"])("useMessageId still reaches a mixed call (reply queue %s)", async (replyQueue) => {
  const { request, seen } = await withResponder({ useMessageId: true });
  const reply = await request("quotes", "tea", { correlationId: "c1", replyQueue });
  expect(reply.correlationId).toBe(seen[0].messageId);
});

test("a correlation id that the handler sets beats the request's", async () => {
  const { respond, send, collect } = await twoClients();
  await respond("quotes", (_, reply) => {
    reply.correlationId = "mine";
  });
  await send("quotes", "tea", { correlationId: "c1", replyTo: "replies" });
  expect(await collect("replies")).toMatchObject([{ correlationId: "mine" }]);
});

test.each(["it's", "a' OR '1' = '1", "ID:mine", "ID:AMQP_ULONG:42", "ID:AMQP_BINARY:0aff", "заказ 7", ""])(
  "the correlation id %j finds its reply on a shared queue",
  async (correlationId) => {
    const { respond, request, send } = await twoClients();
    await respond("quotes", echo);
    await send("replies", "another's", { correlationId: "other" });
    expect((await request("quotes", "tea", { correlationId, replyQueue: "replies" })).body).toBe("tea");
  },
);

test("a correlation id cannot be used by two calls at once, but can be used again", async () => {
  const { clock, requestor, respond, request } = await twoClients();
  const first = watch(requestor.request("quotes", "tea", { correlationId: "c1" }));
  await expect(request("quotes", "mate", { correlationId: "c1" })).rejects.toThrow(/another call is waiting/);
  await respond("quotes", echo);
  await clock.pass();
  expect(first.value.body).toBe("tea");
  expect((await request("quotes", "mate", { correlationId: "c1" })).body).toBe("mate");
});

test("a reply that comes before the broker has confirmed the request completes the call", async () => {
  const { broker, clock, requestor } = await twoClients();
  // A commit that never finishes withholds the confirmation, so only the reply can end the call.
  broker.store.commit = () => {};
  const call = watch(requestor.request("quotes", "tea", { correlationId: "c1", replyQueue: "r", persistent: true }));
  await clock.pass();
  await clock.until(requestor.send("r", "4.20", { correlationId: "c1", persistent: false }));
  expect(call.value.body).toBe("4.20");
});

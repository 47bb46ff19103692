import { expect, test } from "vitest";
import { echo, failureOf, heldHandler, range, twoClients, watch } from "../support/clients.ts";
import { VirtualBroker } from "../support/virtual-broker.ts";

test("close fails the waiting calls, deletes the temporary queue and reports nothing", async () => {
  const { broker, clock, requestor, collect } = await twoClients();
  const requests = await collect("quotes");
  const call = watch(requestor.request("quotes", "tea"));
  await clock.pass();
  await clock.until(requestor.close(), 0);
  expect(call.error).toMatchObject({ code: "closed", address: "quotes", requestId: requests[0].messageId });
  expect(requestor.connected).toBe(false);
  expect(broker.queue(requests[0].replyTo)).toBeUndefined();
  expect(broker.errors).toEqual([]);
});

test("a closed client refuses everything but another close", async () => {
  const { clock, requestor } = await twoClients();
  await clock.until(requestor[Symbol.asyncDispose]());
  for (const verb of ["request", "send"]) expect((await failureOf(requestor[verb]("q", ""))).code).toBe("closed");
  for (const verb of ["respond", "consume"]) expect((await failureOf(requestor[verb]("q", echo))).code).toBe("closed");
  await requestor.close();
});

test("close lets running handlers finish and reply", async () => {
  const { clock, responder, respond, requestor, sleep } = await twoClients();
  await respond("quotes", () => sleep(14_999).then(() => "4.20"));
  const call = watch(requestor.request("quotes", "tea"));
  await clock.pass();
  await clock.until(responder.close());
  expect(call.value.body).toBe("4.20");
});

test("close waits for sends that were not awaited", async () => {
  const { broker, clock, requestor } = await twoClients();
  const sends = range(3).map((n) => watch(requestor.send("jobs", n)));
  await clock.until(requestor.close());
  expect(sends.map(({ state }) => state)).toEqual(["resolved", "resolved", "resolved"]);
  expect(broker.queue("jobs").depth).toBe(3);
});

test("close gives a blocked send five seconds", async () => {
  const { clock, requestor, send } = await twoClients({ queues: { jobs: { maxMessages: 1, overflow: "block" } } });
  await send("jobs", "first");
  const blocked = watch(requestor.send("jobs", "second"));
  await clock.until(requestor.close(), 5000);
  expect(blocked.error.code).toBe("closed");
});

test("close does not wait for ever on a reply that a full queue blocks", async () => {
  const { broker, clock, responder, respond, send } = await twoClients({
    queues: { replies: { maxMessages: 1, overflow: "block" } },
  });
  await respond("quotes", echo);
  await send("replies", "in the way");
  await send("quotes", "tea", { replyTo: "replies" });
  await clock.until(responder.close(), 10_000);
  expect(broker.queue("quotes")).toMatchObject({ depth: 1, consumers: 0 });
});

test("close does not wait for ever on a broker that has gone silent", async () => {
  const broker = new VirtualBroker();
  const client = await broker.connect({ idleTimeout: 0 });
  await broker.clock.until(client.consume("jobs", echo));
  broker.pipes[0].stalled = true;
  await broker.clock.until(client.close(), 10_000);
});

test("close works offline, with a handler running, and stops the reconnecting", async () => {
  const { broker, clock, responder, responderPipe, respond, send } = await twoClients();
  const { held, handler } = heldHandler();
  await respond("quotes", handler);
  await send("quotes", "tea", { replyTo: "replies" });
  responderPipe.cut();
  const starting = watch(responder.consume("jobs", echo));
  const closing = responder.close();
  held[0].finish("4.20");
  await clock.until(closing, 0);
  await clock.pass(60_000);
  expect(starting.error.code).toBe("closed");
  expect(broker.pipes).toHaveLength(2);
  expect(broker.queue("quotes").depth).toBe(1);
});

test.each(["connected", "offline"])("a client that is closed while %s leaves no timer", async (state) => {
  const broker = new VirtualBroker({ replyGrace: 0 });
  const { clock } = broker;
  const client = await broker.connect();
  await clock.until(client.respond("quotes", ({ signal }) => signal.aborted));
  await clock.until(client.request("quotes", "tea"));
  await clock.until(client.consume("sink", () => {}));
  const call = watch(client.request("sink", "tea", { retries: 3 }));
  await clock.pass();
  if (state === "offline") broker.pipes[0].cut();
  await clock.until(client.close());
  expect(call.error.code).toBe("closed");
  // The broker's queues keep a timer for their next expiry.
  broker.engine.stop(() => {});
  await clock.pass();
  expect(clock.timerCount).toBe(0);
});

import { expect, test, vi } from "vitest";
import { failureOf, twoClients, watch } from "../support/clients.ts";

test("each retry is a new request, sent when the one before has expired", async () => {
  const { clock, request, collect } = await twoClients();
  const requests = await collect("quotes");
  const startMs = clock.now();
  const error = await failureOf(request("quotes", "tea", { timeout: 500, retries: 2 }));
  expect(requests.map(({ expiresAt }) => expiresAt - startMs)).toEqual([500, 1000, 1500]);
  expect(new Set(requests.map(({ messageId }) => messageId)).size).toBe(3);
  expect(error).toMatchObject({ code: "timeout", requestId: requests[2].messageId });
});

test("a responder that starts late finds one attempt, not all of them", async () => {
  const { clock, requestor, respond } = await twoClients();
  const call = requestor.request("quotes", "tea", { timeout: 500, retries: 5 });
  await clock.pass(1200);
  const handler = vi.fn(() => "4.20");
  await respond("quotes", handler);
  expect((await clock.until(call)).body).toBe("4.20");
  await clock.pass(5000);
  expect(handler).toHaveBeenCalledOnce();
});

test("a late reply to an earlier attempt is not taken for the answer", async () => {
  const { clock, requestor, collect, answer } = await twoClients();
  const requests = await collect("quotes");
  const call = requestor.request("quotes", "tea", { timeout: 500, retries: 1 });
  await clock.pass(600);
  await answer(requests[0], "stale");
  await answer(requests[1], "fresh");
  expect((await call).body).toBe("fresh");
  expect(requestor.stats.lateReplies).toBe(1);
});

/** The first attempt is lost on a connection that is cut 400 ms later, so it might live until 900 ms. */
async function afterAnAttemptInDoubt(options = {}) {
  const scene = await twoClients();
  const { clock, requestor, requestorPipe, request, collect } = scene;
  await failureOf(request("quotes", "warm-up", { timeout: 1 }));
  const requests = await collect("quotes");
  requestorPipe.stalled = true;
  const call = watch(requestor.request("quotes", "tea", { timeout: 500, retries: 1, ...options }));
  await clock.pass(400);
  requestorPipe.cut();
  await clock.pass(499);
  return { ...scene, requests, call };
}

test("a retry waits for as long as an unconfirmed request could still be alive", async () => {
  const { clock, requests } = await afterAnAttemptInDoubt();
  expect(requests).toHaveLength(0);
  await clock.pass(1);
  expect(requests).toHaveLength(1);
});

test("an abort ends the wait between attempts", async () => {
  const controller = new AbortController();
  const { clock, call } = await afterAnAttemptInDoubt({ signal: controller.signal });
  controller.abort();
  await clock.pass();
  expect(call.error.name).toBe("AbortError");
});

test("closing the client ends the wait between attempts", async () => {
  const { clock, requestor, call } = await afterAnAttemptInDoubt();
  void requestor.close();
  await clock.pass();
  expect(call.error.code).toBe("closed");
});

test("only a timeout is retried", async () => {
  const { respond, request } = await twoClients();
  const handler = vi.fn(() => Promise.reject(new Error("sold out")));
  await respond("quotes", handler);
  expect((await failureOf(request("quotes", "tea", { retries: 3 }))).code).toBe("handler-threw");
  expect(handler).toHaveBeenCalledOnce();
});

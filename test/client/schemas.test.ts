import * as v from "valibot";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { bodiesOf, echo, failureOf, twoClients } from "../support/clients.ts";

describe.each([
  ["zod", z.object({ sku: z.string(), count: z.number().default(1) })],
  ["valibot", v.object({ sku: v.string(), count: v.optional(v.number(), 1) })],
])("with %s", (_, schema) => {
  test("a request that does not fit is never sent", async () => {
    const { broker, request } = await twoClients();
    const error = await failureOf(request("quotes", { sku: 7 }, { requestSchema: schema }));
    expect(error).toMatchObject({ code: "invalid-request", cause: [expect.anything()] });
    expect(error.message).toContain("does not fit its schema: sku: ");
    expect(broker.queue("quotes")).toBeUndefined();
  });

  test("a responder refuses a request that does not fit, without running the handler", async () => {
    const { broker, respond, request } = await twoClients();
    const handler = vi.fn();
    await respond("quotes", handler, { requestSchema: schema });
    expect((await failureOf(request("quotes", { sku: 7 }))).code).toBe("invalid-request");
    expect(handler).not.toHaveBeenCalled();
    expect(broker.errors).toMatchObject([{ code: "invalid-request" }]);
  });

  test("a reply that does not fit fails the call, whichever side checks it", async () => {
    const { respond, request } = await twoClients();
    await respond("checked", echo, { replySchema: schema });
    await respond("unchecked", echo);
    expect((await failureOf(request("checked", {}))).code).toBe("invalid-reply");
    expect((await failureOf(request("unchecked", {}, { replySchema: schema }))).code).toBe("invalid-reply");
  });

  test("a receiver gets the schema's output, and a sender sends its input", async () => {
    const { respond, request } = await twoClients();
    await respond("quotes", ({ body }) => ({ sku: `${body.count} ${body.sku}` }), { requestSchema: schema });
    const reply = await request("quotes", { sku: "tea" }, { requestSchema: schema, replySchema: schema });
    expect(reply).toMatchObject({ body: { sku: "1 tea", count: 1 }, rawBody: '{"sku":"1 tea"}' });
  });

  test("JSON in a plain text message is parsed for the schema", async () => {
    const { send, collect } = await twoClients();
    await send("orders", '{"sku":"tea"}');
    expect(bodiesOf(await collect("orders", { schema }))).toEqual([{ sku: "tea", count: 1 }]);
  });

  test("send refuses a misfit, and consume dead-letters one", async () => {
    const { broker, send, collect } = await twoClients();
    expect((await failureOf(send("orders", {}, { schema }))).code).toBe("invalid-message");
    const { messageId } = await send("orders", {});
    expect(await collect("orders", { schema })).toEqual([]);
    expect(broker.errors).toMatchObject([{ code: "invalid-message", address: "orders", requestId: messageId }]);
    expect(await collect("$sys.undelivered")).toMatchObject([{ messageId }]);
  });
});

test("text that fits a schema as it is stays text, though it looks like JSON", async () => {
  const { send, collect } = await twoClients();
  await send("codes", "42");
  expect(bodiesOf(await collect("codes", { schema: z.string() }))).toEqual(["42"]);
});

test("a schema may be asynchronous", async () => {
  const { respond, request } = await twoClients();
  await respond("quotes", echo, { requestSchema: z.string().refine(async (sku) => sku === "tea", "not sold here") });
  expect((await request("quotes", "tea")).body).toBe("tea");
  expect((await failureOf(request("quotes", "gin"))).message).toContain("not sold here");
});

import { expect, test } from "vitest";
import { echo, twoClients } from "../support/clients.ts";

async function sent(body, options = {}) {
  const { send, collect } = await twoClients();
  const { messageId } = await send("box", body, options);
  const [message] = await collect("box");
  expect(message.messageId).toBe(messageId);
  return message;
}

test.each(["tea", "", "чай 🍵", '{"n":2}'])("the string %j arrives as that string", async (body) => {
  expect(await sent(body)).toMatchObject({ body, rawBody: body, contentType: undefined });
});

test.each([[{ sku: "tea", tags: [1, null] }], [[]], [0], [false], [null]])("%j travels as JSON text", async (body) => {
  expect(await sent(body)).toMatchObject({ body, rawBody: JSON.stringify(body), contentType: "application/json" });
});

test.each([
  ["a Buffer", Buffer.of(0, 255, 7), [0, 255, 7]],
  ["an ArrayBuffer", Uint8Array.of(1, 2).buffer, [1, 2]],
  ["part of an array", Uint8Array.of(1, 2, 3, 4).subarray(1, 3), [2, 3]],
  ["an empty array", new Uint8Array(), []],
])("%s arrives as its bytes", async (_, body, bytes) => {
  const message = await sent(body);
  expect([...message.body]).toEqual(bytes);
  expect(message.contentType).toBe("application/octet-stream");
});

test("a message may have no body", async () => {
  expect(await sent(undefined)).toMatchObject({ body: undefined, rawBody: undefined });
});

test.each([
  ["application/json", '{"n":2}', { n: 2 }],
  ["application/problem+json; charset=utf-8", Buffer.from('{"n":2}'), { n: 2 }],
  ["application/json", "{broken", "{broken"],
  ["text/plain", Buffer.from("thé"), "thé"],
  ["application/xml", Buffer.from("<a/>"), "<a/>"],
])("the content type %s decides how the body is read", async (contentType, rawBody, body) => {
  expect(await sent(rawBody, { contentType })).toMatchObject({ body, rawBody, contentType });
});

test("a buffer may be reused as soon as the call returns", async () => {
  const { clock, requestor, collect } = await twoClients();
  const buffer = Buffer.from("tea");
  const sending = requestor.send("box", buffer);
  buffer.fill(0);
  await clock.until(sending);
  expect(String((await collect("box"))[0].body)).toBe("tea");
});

test("a body of several frames makes the round trip", async () => {
  const { respond, request } = await twoClients();
  await respond("quotes", echo);
  const body = Buffer.alloc(3 * 1024 * 1024, "0123456");
  expect(body.equals((await request("quotes", body)).body)).toBe(true);
});

test("properties keep their values, and undefined ones are left out", async () => {
  const properties = { s: "é", yes: true, int: -7, long: 2 ** 40, real: 1.5, huge: 2n ** 62n, none: null };
  expect((await sent("", { properties: { ...properties, gone: undefined } })).properties).toStrictEqual(properties);
});

test("a send is persistent, of priority 4 and without a lifetime, unless it says otherwise", async () => {
  expect(await sent("")).toMatchObject({ persistent: true, priority: 4, expiresAt: undefined, deliveryCount: 1 });
  const fields = { persistent: false, priority: 0, subject: "Order", correlationId: "c1", replyTo: "replies" };
  expect(await sent("", fields)).toMatchObject(fields);
});

test("a reply is persistent only if its request was", async () => {
  const { respond, request } = await twoClients();
  await respond("quotes", ({ persistent }) => persistent);
  expect(await request("quotes", "")).toMatchObject({ body: false, persistent: false });
  expect(await request("quotes", "", { persistent: true })).toMatchObject({ body: true, persistent: true });
});

test("a handler sets the reply's fields on its second argument", async () => {
  const { respond, request } = await twoClients();
  const fields = { subject: "Quote", properties: { cached: true }, priority: 9, contentType: "text/csv" };
  await respond("quotes", (_, reply) => Object.assign(reply, fields) && "tea,4.20");
  expect(await request("quotes", "tea")).toMatchObject({ ...fields, body: "tea,4.20" });
});

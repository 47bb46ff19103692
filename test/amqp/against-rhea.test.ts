import fc from "fast-check";
import { expect, test } from "vitest";
import { Reader } from "../../src/amqp/codec/reader.ts";
import { Writer } from "../../src/amqp/codec/writer.ts";
import { performative } from "../../src/amqp/frames/performatives.ts";
import { Envelope } from "../../src/amqp/message/envelope.ts";
import { decodeMessage, encodeMessage } from "../../src/amqp/message/message.ts";
import { decodeFrame, frame, messageBytes, rawFrame, decodeMessage as readByRhea } from "../support/wire.ts";
import { buffer, SIMPLE } from "./values.ts";

// The same random fields, written by one codec and read by the other. codec.test.ts does that for single values.

const upTo = (bits) => fc.oneof(fc.nat(Math.min(300, 2 ** bits - 1)), fc.integer({ min: 0, max: 2 ** bits - 1 }));
const [uint, flag, text, symbol] = [upTo(32), fc.boolean(), SIMPLE.string, fc.string({ maxLength: 300, size: "max" })];
const time = fc.integer({ min: 1, max: 2 ** 45 });
const some = (mandatory, optional) =>
  fc.record({ ...mandatory, ...optional }, { requiredKeys: Object.keys(mandatory), noNullPrototype: true });

function inRheasWords(fields) {
  const named = Object.entries(fields).map(([name, value]) => [
    name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`),
    name.endsWith("Time") ? new Date(value) : value,
  ]);
  return Object.fromEntries(named);
}

const windows = { nextOutgoingId: uint, incomingWindow: uint, outgoingWindow: uint };

test.each(
  Object.entries({
    open: some({ containerId: text }, { hostname: text, maxFrameSize: uint, channelMax: upTo(16), idleTimeOut: uint }),
    begin: some(windows, { remoteChannel: upTo(16), handleMax: uint }),
    attach: some(
      { name: text, handle: uint, role: flag },
      { sndSettleMode: fc.nat(2), rcvSettleMode: fc.nat(1), initialDeliveryCount: uint, maxMessageSize: upTo(50) },
    ),
    flow: some(windows, { nextIncomingId: uint, handle: uint, deliveryCount: uint, linkCredit: uint, drain: flag }),
    disposition: some({ role: flag, first: uint }, { last: uint, settled: flag, batchable: flag }),
    detach: some({ handle: uint }, { closed: flag }),
  }),
)("any %s means the same to us and to rhea, whichever wrote it", (kind, anyFields) => {
  const property = fc.property(anyFields, (fields) => {
    const [ours, rheas] = [{ kind, ...fields }, inRheasWords(fields)];
    expect(performative.read(new Reader(frame(kind, rheas), 8))).toMatchObject(ours);
    const writer = new Writer();
    performative.write(writer, ours);
    expect(decodeFrame(rawFrame(writer.take()))).toMatchObject({ kind, ...rheas });
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("any message means the same to us and to rhea, whichever wrote it", () => {
  const anyHeader = some({ priority: upTo(8) }, { durable: flag, ttl: uint, deliveryCount: uint });
  const anyProperties = some(
    { to: text },
    {
      ...{ messageId: text, userId: buffer(0, 300), subject: text, replyTo: text, correlationId: text },
      ...{ contentType: symbol, absoluteExpiryTime: time, creationTime: time, groupId: text, groupSequence: uint },
    },
  );
  const property = fc.property(anyHeader, anyProperties, text, (header, properties, value) => {
    const rheas = { ...inRheasWords({ ...header, ...properties }), body: value };
    const ours = {
      header: { kind: "header", ...header },
      properties: { kind: "properties", ...properties },
      body: { kind: "value", value },
    };
    expect(readByRhea(encodeMessage(ours))).toMatchObject(rheas);
    expect(decodeMessage(messageBytes(rheas))).toMatchObject(ours);
    const { to, replyTo, groupSequence, absoluteExpiryTime: absoluteExpiryMs } = properties;
    const routing = { priority: header.priority, ttlMs: header.ttl, to, replyTo, groupSequence, absoluteExpiryMs };
    expect({ ...new Envelope(messageBytes(rheas)) }).toMatchObject(routing);
  });
  fc.assert(property, { seed: 2, numRuns: 200 });
});

import assert from "node:assert";
import { viewOf } from "../../../src/admin/agent/messages/view.ts";
import { decodeValue } from "../../../src/amqp/codec/decode.ts";
import { encodeValue } from "../../../src/amqp/codec/encode.ts";
import { Reader } from "../../../src/amqp/codec/reader.ts";
import { Writer } from "../../../src/amqp/codec/writer.ts";
import { DecodeError } from "../../../src/amqp/errors.ts";
import { performative } from "../../../src/amqp/frames/performatives.ts";
import { saslFrame } from "../../../src/amqp/frames/sasl.ts";
import { transactionCommand } from "../../../src/amqp/frames/transactions.ts";
import { Envelope } from "../../../src/amqp/message/envelope.ts";
import { canonicalId } from "../../../src/amqp/message/id.ts";
import { decodeMessage, encodeMessage } from "../../../src/amqp/message/message.ts";
import { MessageFields } from "../../../src/engine/model/message-fields.ts";
import { selectorFilter } from "../../support/peer.ts";
import { described, encode, frame } from "../../support/wire.ts";
import { withEditsApplied } from "../amqp-edits.ts";
import { AMQP_WORDS, editingValues, sampleMessages } from "../amqp-samples.ts";
import { unlessRefused, withMemoryLimit } from "../oracles.ts";
import { variantsBy } from "../variants.ts";

// An input is read as a value, as the body of a frame and as a message: as it is, and with its sizes corrected.

const SELECTED = ["JMSMessageID", "JMSExpiration", "JMSTimestamp", "JMSType", "JMSXGroupSeq", "JMSXUserID"];

export const fuzz = withMemoryLimit((input) => {
  for (const bytes of [input, withEditsApplied(input)]) {
    checkValue(bytes);
    for (const table of [performative, saslFrame, transactionCommand]) checkComposite(table, bytes);
    checkMessage(bytes);
  }
});

const read = <T>(action: () => T) => unlessRefused(DecodeError, action);

function written(write, value) {
  const writer = new Writer();
  write(writer, value);
  return writer.take();
}

function checkValue(bytes: Buffer) {
  const reader = new Reader(bytes);
  const value = read(() => decodeValue(reader));
  if (value === undefined) return;
  const skipper = new Reader(bytes);
  skipper.skip();
  assert.equal(skipper.position, reader.position, "skipping and decoding end in different places");
  assert.deepStrictEqual(decodeValue(new Reader(written(encodeValue, value))), value);
}

function checkComposite(table, bytes: Buffer) {
  const row = read(() => table.read(new Reader(bytes)));
  if (row !== undefined) assert.deepStrictEqual(table.read(new Reader(written(table.write, row))), row);
}

function checkMessage(bytes: Buffer) {
  viewOf(bytes, 0);
  const message = read(() => decodeMessage(bytes));
  if (message !== undefined) {
    const once = encodeMessage(message);
    assert.deepStrictEqual(encodeMessage(decodeMessage(once)), once);
  }

  const envelope = read(() => new Envelope(bytes));
  if (envelope === undefined) return;
  const fields = new MessageFields(() => envelope, envelope.deliveryCount);
  for (const name of [...SELECTED, ...envelope.applicationProperties().keys()]) fields.field(name);
  for (const name of envelope.annotations().keys()) envelope.annotation(name);
  for (const id of [envelope.messageId, envelope.correlationId]) {
    if (id !== undefined) assert.equal(canonicalId(id), id, "an id has two spellings");
  }

  // Each way in which the broker rewrites a message changes what it means to, and nothing else.
  const isRewritten = (copy: Envelope, changes) => assert.deepStrictEqual({ ...copy }, { ...envelope, ...changes });
  const bare = bareOf(bytes);
  const onward = Buffer.concat([envelope.headForHop(7, envelope.deliveryCount), envelope.largeBody ?? Buffer.alloc(0)]);
  isRewritten(new Envelope(onward), { ttlMs: 7 });
  assert.deepStrictEqual(bareOf(onward), bare);
  const annotated = envelope.annotated(new Map([["x-opt-added", true]]));
  isRewritten(annotated, { deliveryCount: 0 });
  assert.equal(annotated.annotation("x-opt-added"), true);
  assert.deepStrictEqual(bareOf(annotated.bytes), bare);
  if (envelope.replyTo !== undefined) isRewritten(envelope.withReplyTo("r@A"), { replyTo: "r@A" });
}

/** All that follows the header and the annotations. */
function bareOf(bytes: Buffer) {
  const reader = new Reader(bytes);
  for (let at = 0; at < bytes.length; at = reader.position) {
    if (!/^11[234]$|header|annotations/.test(String(reader.descriptor()))) return bytes.subarray(at);
    reader.skip();
  }
  return Buffer.alloc(0);
}

export const variants = variantsBy(editingValues(0));

export const words = AMQP_WORDS;

export function seeds() {
  const error = { condition: "amqp:not-found", description: "why", info: { key: 1 } };
  const source = { address: "q", durable: 2, filter: { selector: selectorFilter("a = 1") }, capabilities: ["topic"] };
  const window = { next_outgoing_id: 1, incoming_window: 1000, outgoing_window: 2 };
  const frames = [
    frame("sasl_init", { mechanism: "PLAIN", initial_response: Buffer.from("\0ann\0secret") }),
    frame("open", { container_id: "c", idle_time_out: 1000, desired_capabilities: "a", properties: { key: "value" } }),
    frame("begin", window),
    frame("attach", { name: "l", handle: 0, role: true, source, target: { dynamic: true }, max_message_size: 2 ** 40 }),
    frame("flow", { ...window, handle: 0, link_credit: 10, drain: true }),
    frame("disposition", { role: true, first: 0, state: { kind: "rejected", error, txn: Buffer.from("t") } }),
    frame("close", { error }),
  ];
  const discharge = encode(described("discharge", Buffer.from("t"), true));
  return [...sampleMessages(), ...frames.map((bytes) => bytes.subarray(8)), discharge];
}

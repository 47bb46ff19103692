import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Peer, selectorFilter } from "../../support/peer.ts";
import { scene } from "../../support/scene.ts";
import { VirtualBroker } from "../../support/virtual-broker.ts";
import {
  AMQP_HEADER,
  encode,
  frame,
  HEARTBEAT,
  hex,
  messageBytes,
  rawFrame,
  SASL_HEADER,
  types,
  Wire,
} from "../../support/wire.ts";

const WINDOWS = { next_outgoing_id: 0, incoming_window: 100, outgoing_window: 100 };
const REQUEST = messageBytes({
  ttl: 5000,
  message_annotations: { "x-opt-homeward-report-to": true },
  message_id: "m",
  reply_to: "r",
  application_properties: { n: 1 },
  body: "hello",
});
const FAILED = { kind: "modified", delivery_failed: true, message_annotations: { "x-opt-a": "b" } };

/** A client's whole life, with every kind of frame in it. */
const SCRIPT = Buffer.concat([
  SASL_HEADER,
  frame("sasl_init", { mechanism: "PLAIN", initial_response: Buffer.from("\0ann\0secret") }),
  AMQP_HEADER,
  frame("open", { container_id: "peer", idle_time_out: 30_000, properties: { product: "test" } }),
  frame("begin", WINDOWS),
  frame("attach", { name: "in", handle: 0, role: false, target: { address: "q" }, initial_delivery_count: 0 }),
  frame("attach", {
    name: "out",
    handle: 1,
    role: true,
    source: { address: "q", filter: { s: selectorFilter("n = 1") } },
  }),
  frame("attach", {
    name: "reply",
    handle: 2,
    role: true,
    source: { dynamic: true, capabilities: ["temporary-queue"] },
  }),
  frame("flow", { ...WINDOWS, handle: 1, delivery_count: 0, link_credit: 5 }),
  HEARTBEAT,
  frame("transfer", {
    handle: 0,
    delivery_id: 0,
    delivery_tag: hex("00"),
    more: true,
    payload: REQUEST.subarray(0, 20),
  }),
  frame("transfer", { handle: 0, payload: REQUEST.subarray(20) }),
  frame("disposition", { role: true, first: 0, settled: true, state: FAILED }),
  frame("disposition", { role: true, first: 1, state: { kind: "rejected", error: { condition: "a:b" } } }),
  frame("flow", { ...WINDOWS, next_outgoing_id: 2, handle: 1, delivery_count: 2, link_credit: 5, drain: true }),
  frame("detach", { handle: 0, closed: true }),
  frame("end"),
  frame("close"),
]);

describe("however the bytes are cut", () => {
  function answerTo(chunks) {
    const wire = new Wire(new VirtualBroker());
    for (const chunk of chunks) wire.push(Buffer.from(chunk));
    wire.broker.clock.run();
    return wire;
  }
  const answerBytes = (chunks) => Buffer.concat(answerTo(chunks).writes).toString("hex");

  test("the whole script is played to a clean close", () => {
    const wire = answerTo([SCRIPT]);
    expect(wire.framesOf("transfer")).toHaveLength(2);
    expect(wire.frames.slice(-3).map(({ kind, error }) => error ?? kind)).toEqual(["detach", "end", "close"]);
    expect(wire.broker.queue("$sys.undelivered").depth).toBe(1);
  });

  test("a cut at any offset gets the same answer", () => {
    const whole = answerBytes([SCRIPT]);
    for (let at = 1; at < SCRIPT.length; at++) {
      expect(answerBytes([SCRIPT.subarray(0, at), SCRIPT.subarray(at)]), `cut at ${at}`).toBe(whole);
    }
  });

  test("one byte at a time gets the same answer", () => {
    expect(answerBytes([...SCRIPT].map((byte) => [byte]))).toBe(answerBytes([SCRIPT]));
  });
});

describe("a malformed frame", () => {
  const [FRAMING, DECODE, STATE] = ["amqp:connection:framing-error", "amqp:decode-error", "amqp:illegal-state"];
  const performative = (code, ...fields) => rawFrame(encode(types.wrap_described(fields, code)));
  const [SENDER, RECEIVER] = [100, 101];
  const payload = messageBytes("x");

  test.each([
    ["is shorter than its header", FRAMING, rawFrame(hex(""), { size: 7 })],
    ["announces more than max-frame-size", FRAMING, rawFrame(hex(""), { size: 2 ** 20 + 1 })],
    ["has its body inside its header", FRAMING, rawFrame(hex("00531845"), { dataOffset: 1 })],
    ["has its body past its end", FRAMING, rawFrame(hex("00531845"), { dataOffset: 4 })],
    ["is of an unknown type", FRAMING, rawFrame(hex("00531845"), { type: 7 })],
    ["is SASL after the handshake", FRAMING, frame("sasl_init", { mechanism: "ANONYMOUS" })],
    ["is a second protocol header", FRAMING, AMQP_HEADER],
    ["begins a session above channel-max", FRAMING, frame("begin", { ...WINDOWS, channel: 40_000 })],

    ["holds no described type", DECODE, rawFrame(hex("a1 01 78"))],
    ["holds an unknown performative", DECODE, performative(0x19)],
    ["holds no list", DECODE, rawFrame(hex("00 5318 a10178"))],
    ["ends in the middle of its list", DECODE, rawFrame(hex("00 5316 c0 09 01 43"))],
    ["lacks a mandatory field", DECODE, performative(0x12, "name")],
    ["has a field of the wrong type", DECODE, performative(0x16, "handle")],
    ["has a number too large for its field", DECODE, performative(0x16, 2 ** 40)],
    ["is a transfer without a handle", DECODE, performative(0x14)],
    ["is a transfer with a delivery-id too large", DECODE, performative(0x14, SENDER, 2 ** 40)],
    ["is a first transfer without a delivery-id", "amqp:invalid-field", frame("transfer", { handle: SENDER, payload })],
    [
      "starts a delivery in the middle of another",
      "amqp:invalid-field",
      Buffer.concat(
        [0, 1].map((id) =>
          frame("transfer", { handle: SENDER, delivery_id: id, delivery_tag: hex("00"), more: true, payload }),
        ),
      ),
    ],
    ["is a transfer from a receiver", "amqp:not-allowed", frame("transfer", { handle: RECEIVER, delivery_id: 0 })],
    ["is a second open", STATE, frame("open", { container_id: "again" })],
    ["is on a channel without a session", STATE, frame("flow", { ...WINDOWS, channel: 9 })],
    ["begins a session on a channel in use", STATE, frame("begin", WINDOWS)],
    ["answers a begin that was never sent", STATE, frame("begin", { ...WINDOWS, channel: 1, remote_channel: 5 })],
  ])("that %s closes its connection alone, with %s", (_, condition, bytes) => {
    const { broker, peer } = scene();
    const bystander = new Peer(broker);
    const waiting = bystander.receiver("other");
    peer.sender("q");
    peer.receiver("q");

    peer.write(bytes);
    expect(peer.frames.at(-1)).toMatchObject({ kind: "close", error: { condition, description: expect.any(String) } });
    expect([peer.ended, broker.queue("q").consumers]).toEqual([true, 0]);
    bystander.sender("other").send("still here");
    waiting.expect("still here");
  });

  test.each([
    ["a begin", STATE, frame("begin", WINDOWS)],
    ["a transfer", STATE, frame("transfer", { handle: 0 })],
    [
      "an open with frames below 512 bytes",
      "amqp:invalid-field",
      frame("open", { container_id: "", max_frame_size: 511 }),
    ],
  ])("such as %s for a first frame gets an open, and a close with %s", (_, condition, bytes) => {
    const wire = new Wire(new VirtualBroker());
    wire.write(AMQP_HEADER, bytes);
    wire.expectFrame("header");
    wire.expectFrame("open");
    wire.expectFrame("close", { error: { condition } });
  });

  // The virtual broker throws whatever reaches `onBug`.
  test("is never taken for a bug of ours, and leaves no consumer behind", () => {
    const formatCode = fc.constantFrom(...hex("00 40 41 43 45 52 53 70 80 a0 a1 a3 c0 c1 d0 e0 f0 ff"));
    const damage = fc.tuple(fc.noBias(fc.nat(SCRIPT.length - 1)), fc.oneof(fc.nat(255), formatCode));
    const property = fc.property(fc.array(damage, { minLength: 1, maxLength: 3 }), (damages) => {
      const bytes = Buffer.from(SCRIPT);
      for (const [at, byte] of damages) bytes[at] = byte;
      const broker = new VirtualBroker();
      const connection = broker.serve({ write: () => true, end() {} });
      connection.receive(bytes);
      broker.clock.run();
      connection.onTransportClosed("done");
      broker.clock.run(100_000);
      return broker.engine.management
        .summarizeQueues()
        .every(({ consumers, temporary }) => consumers === 0 && !temporary);
    });
    fc.assert(property, { seed: 7, numRuns: 1500 });
  });
});

describe("an unusual but lawful frame", () => {
  test.each([
    ["an extended header", rawFrame(hex("aabbccdd 00531845"), { dataOffset: 3 })],
    ["a descriptor given by name", rawFrame(encode(types.wrap_described([], "amqp:close:list")))],
    ["a descriptor of eight bytes", rawFrame(hex("00 800000000000000018 45"))],
    ["more fields than we know", rawFrame(encode(types.wrap_described([null, "more"], 0x18)))],
  ])("may have %s", (_, close) => {
    const { peer } = scene();
    peer.write(close);
    expect(peer.expectFrame("close").error).toBeUndefined();
  });
});

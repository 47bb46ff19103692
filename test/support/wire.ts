import frames from "rhea/lib/frames.js";
import messages from "rhea/lib/message.js";
import termini from "rhea/lib/terminus.js";
import types from "rhea/lib/types.js";
import { expect } from "vitest";
import type { VirtualBroker } from "./virtual-broker.ts";

// Frames are encoded and decoded by rhea, so that a mistake in our codec cannot cancel itself out. Their fields keep
// rhea's names, which are the specification's with underscores.

export { types };

export const AMQP_HEADER = Buffer.from("AMQP\x00\x01\x00\x00", "latin1");
export const SASL_HEADER = Buffer.from("AMQP\x03\x01\x00\x00", "latin1");
// rhea has no transactions, so their types (AMQP 1.0 §4.5) are put together from its lists.
const Described = { coordinator: 0x30, declare: 0x31, discharge: 0x32, declared: 0x33, transactional: 0x34 };

export const HEARTBEAT = rawFrame(Buffer.alloc(0));

export function hex(text: string) {
  return Buffer.from(text.replaceAll(" ", ""), "hex");
}

const scratch = Buffer.alloc(4096);

export function encode(...values) {
  const writer = new types.Writer(scratch);
  for (const value of values) writer.write(value);
  return Buffer.from(writer.toBuffer());
}

/** A message from its body alone, from rhea's fields, or from bytes that are passed as they are. */
export function messageBytes(message): Buffer {
  if (Buffer.isBuffer(message)) return message;
  return messages.encode(typeof message === "string" ? { body: message } : message);
}

export function decodeMessage(bytes: Buffer) {
  return { delivery_count: 0, ...messages.decode(bytes) };
}

export function rawFrame(body: Buffer, { size = 8 + body.length, dataOffset = 2, type = 0, channel = 0 } = {}) {
  const header = Buffer.from([0, 0, 0, 0, dataOffset, type, channel >> 8, channel & 0xff]);
  header.writeUInt32BE(size);
  return Buffer.concat([header, body]);
}

export function frame(kind: string, given = {}) {
  const { channel = 0, payload = Buffer.alloc(0), source, target, state, ...fields } = given;
  if (source) fields.source = termini.source(source).described();
  if (target?.coordinator) fields.target = described("coordinator", types.wrap_symbol(target.coordinator));
  else if (target) fields.target = termini.target(target).described();
  if (state && kind !== "transfer") fields.state = outcome(state);
  const performative = frames[kind](fields);
  // rhea cannot set a transfer's state by name.
  if (state && kind === "transfer") performative.value[7] = outcome(state);
  const body = Buffer.concat([encode(performative.described()), payload]);
  return rawFrame(body, { type: kind.startsWith("sasl") ? 1 : 0, channel });
}

export function described(kind: keyof typeof Described, ...fields) {
  return types.wrap_described(types.wrap_list(fields), Described[kind]);
}

/** With a `txn`, the outcome is provisional. */
export function outcome({ kind, txn, ...fields }) {
  if (txn) return described("transactional", txn, kind ? outcome({ kind, ...fields }) : null);
  return messages[kind](fields).described();
}

/** One socket to a broker, which a test fills with any bytes it likes. Every write is answered before it returns. */
export class Wire {
  /** All that the broker has sent, frame by frame. */
  readonly frames = [];
  /** The same, write by write. */
  readonly writes: Buffer[] = [];
  /** The error in the broker's close. */
  closeError;
  /** Whether the socket is closed. */
  ended = false;
  readonly broker: VirtualBroker;
  readonly #connection;
  #expected = 0;
  #full = false;
  #gathered: Buffer[] | undefined;

  constructor(broker: VirtualBroker) {
    this.broker = broker;
    this.#connection = broker.serve({
      write: inWholeFrames((bytes) => {
        if (!this.ended) this.#read(bytes);
        return !this.#full;
      }),
      end: () => {
        this.ended = true;
      },
    });
  }

  framesOf(kind: string) {
    return this.frames.filter((frame) => frame.kind === kind);
  }

  write(...parts: Buffer[]) {
    if (this.#gathered) {
      this.#gathered.push(...parts);
      return;
    }
    this.push(Buffer.concat(parts));
    this.broker.clock.run();
  }

  /** Hands bytes over without letting the turn end. */
  push(bytes: Buffer) {
    if (!this.ended) this.#connection.receive(bytes);
  }

  send(kind: string, fields = {}) {
    this.write(frame(kind, fields));
  }

  /** All that `script` sends reaches the broker in one read. */
  together<T>(script: () => T) {
    if (this.#gathered) return script();
    const parts: Buffer[] = [];
    this.#gathered = parts;
    const result = script();
    this.#gathered = undefined;
    this.write(Buffer.concat(parts));
    return result;
  }

  /** For answering from within a frame's arrival, where the clock is running already. */
  soon(script: () => unknown) {
    this.broker.clock.atEndOfTurn(() => {
      const [parts, outer] = [[], this.#gathered];
      this.#gathered = parts;
      script();
      this.#gathered = outer;
      this.push(Buffer.concat(parts));
    });
  }

  expectFrame(kind: string, fields = {}) {
    const next = this.frames[this.#expected++];
    expect(next).toMatchObject({ kind, ...fields });
    return next;
  }

  expectSilence() {
    expect(this.frames.slice(this.#expected)).toEqual([]);
  }

  /** What has come so far is of no interest to `expectFrame` or `expectSilence`. */
  skipFrames() {
    this.#expected = this.frames.length;
  }

  /** The transport reports itself full from its next write on. */
  stopReading() {
    this.#full = true;
  }

  resumeReading() {
    this.#full = false;
    this.#connection.onTransportDrained();
    this.broker.clock.run();
  }

  /** The socket breaks, without a close frame. */
  cut() {
    this.ended = true;
    this.#connection.onTransportClosed("the wire was cut");
    this.broker.clock.run();
  }

  protected onFrame(_frame) {}

  #read(bytes: Buffer) {
    this.writes.push(bytes);
    for (let at = 0; at < bytes.length; ) {
      const isHeader = bytes.readUInt32BE(at) === AMQP_HEADER.readUInt32BE();
      const size = isHeader ? 8 : bytes.readUInt32BE(at);
      const piece = bytes.subarray(at, at + size);
      const frame = isHeader ? { kind: "header", bytes: piece } : decodeFrame(piece);
      this.frames.push(frame);
      if (frame.kind === "close") this.closeError ??= frame.error;
      this.onFrame(frame);
      at += size;
    }
  }
}

/** Joins the parts of a write, as a socket would. */
export function inWholeFrames(write: (bytes: Buffer) => boolean) {
  const parts: Buffer[] = [];
  return (bytes: Buffer, moreFollows = false) => {
    parts.push(bytes);
    return moreFollows || write(Buffer.concat(parts.splice(0)));
  };
}

export function decodeFrame(bytes: Buffer) {
  const { size, channel, performative, payload = Buffer.alloc(0) } = frames.read_frame(bytes);
  if (performative === undefined) return { kind: "heartbeat", size };
  const fields = plain(performative);
  if (fields.source) fields.source = fields.source.descriptor && plain(termini.unwrap(fields.source));
  if (fields.target) fields.target = fields.target.descriptor && decodeTarget(fields.target);
  if (fields.state) fields.state = fields.state.descriptor && decodeState(fields.state);
  return Object.assign(fields, { size, channel, payload });
}

function decodeTarget(target) {
  return target.descriptor.value === Described.coordinator ? { kind: "coordinator" } : plain(termini.unwrap(target));
}

function decodeState(state) {
  const code = state.descriptor.value;
  if (code === Described.declared) return { kind: "declared", txn: state.value[0].value };
  if (code === Described.transactional) return { ...decodeState(state.value[1]), txn: state.value[0].value };
  return plain(messages.unwrap_outcome(state));
}

/** By rhea's class, since finding a composite's fields takes longer than decoding them. */
const layouts = new Map();

function layoutOf({ constructor: type }) {
  if (!layouts.has(type)) {
    const names = Object.entries(Object.getOwnPropertyDescriptors(type.prototype)).flatMap(([name, { get }]) =>
      get ? name : [],
    );
    layouts.set(type, { kind: type.descriptor.symbolic.split(":")[1], names });
  }
  return layouts.get(type);
}

/** One of rhea's composites as an ordinary object, without the fields that are null. */
function plain(composite) {
  const { kind, names } = layoutOf(composite);
  const fields = { kind };
  for (const name of names.slice(0, composite.value.length)) {
    const value = composite[name];
    if (value === null || value === undefined) continue;
    fields[name] = name === "error" ? plain(value) : value;
  }
  return fields;
}

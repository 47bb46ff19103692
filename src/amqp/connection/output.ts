import type { Clock } from "../../base/clock.ts";
import { Writer } from "../codec/writer.ts";
import { FrameType, HEADER_BYTES } from "../frames/frame-reader.ts";
import { type Performative, performative } from "../frames/performatives.ts";
import { type SaslFrame, saslFrame } from "../frames/sasl.ts";
import { MAX_TRANSFER_BYTES, writeTransfer } from "../frames/transfer.ts";

/** The far side of a connection's bytes: a socket, or a test's pipe. */
export interface Transport {
  /** Returns false when it would rather have no more until it calls `Connection.onTransportDrained`. */
  write(bytes: Buffer): boolean;
  /** Closes, after what has been written. */
  end(): void;
}

export interface OutputListener {
  /** The last chance to add frames to this turn's write. */
  beforeFlush(): void;
  /** There is room for transfers again. */
  onRoom(): void;
  /** The peer reads nothing, yet keeps asking for answers. */
  onOverrun(): void;
}

/** After this many bytes a connection's transfers wait for the next turn, so that others get theirs. */
const TURN_BUDGET_BYTES = 256 * 1024;
const MAX_UNREAD_BYTES = 16 * 1024 * 1024;

/** Gathers a connection's frames and writes them once per turn of the event loop. */
export class Output {
  /** The peer's limit, which is 512 until its open says otherwise (AMQP 1.0 §2.4.1). */
  maxFrameBytes = 512;
  /** Whether anything was written since the heartbeat last cleared this. */
  active = false;
  /** Transfers are written as soon as this much has gathered, without waiting for the end of the turn. */
  earlyWriteBytes = Infinity;
  readonly #writer = new Writer();
  readonly #transport: Transport;
  readonly #clock: Clock;
  readonly #listener: OutputListener;
  #flushScheduled = false;
  #bytesWrittenEarly = 0;
  #transportFull = false;
  #bytesWhileFull = 0;
  #sealed = false;

  constructor(transport: Transport, clock: Clock, listener: OutputListener) {
    this.#transport = transport;
    this.#clock = clock;
    this.#listener = listener;
  }

  /** Whether a transfer may be written now. Other frames are small, and always may. */
  get hasRoom(): boolean {
    return this.#bytesWrittenEarly + this.#writer.length < TURN_BUDGET_BYTES && !this.#transportFull && !this.#sealed;
  }

  get maxPayloadBytes(): number {
    return Math.min(this.maxFrameBytes, 4 * TURN_BUDGET_BYTES) - HEADER_BYTES - MAX_TRANSFER_BYTES;
  }

  protocolHeader(header: Buffer): void {
    this.#writer.raw(header);
    this.scheduleFlush();
  }

  sasl(frame: SaslFrame): void {
    const start = this.#writer.claim(HEADER_BYTES);
    saslFrame.write(this.#writer, frame);
    this.#endFrame(start, FrameType.sasl, 0);
  }

  frame(channel: number, body: Performative): void {
    if (this.#sealed) return;
    const start = this.#writer.claim(HEADER_BYTES);
    performative.write(this.#writer, body);
    this.#endFrame(start, FrameType.amqp, channel);
  }

  transfer(
    channel: number,
    handle: number,
    id: number,
    settled: boolean,
    more: boolean,
    payload: Uint8Array,
    head?: Uint8Array,
  ): void {
    const start = this.#writer.claim(HEADER_BYTES);
    writeTransfer(this.#writer, handle, id, settled, more);
    if (head) this.#writer.raw(head);
    this.#writer.raw(payload);
    this.#endFrame(start, FrameType.amqp, channel);
    if (this.#writer.length < this.earlyWriteBytes) return;
    this.#bytesWrittenEarly += this.#writer.length;
    this.#write();
  }

  heartbeat(): void {
    if (!this.#sealed) this.#endFrame(this.#writer.claim(HEADER_BYTES), FrameType.amqp, 0);
  }

  scheduleFlush(): void {
    if (this.#flushScheduled) return;
    this.#flushScheduled = true;
    this.#clock.atEndOfTurn(this.#flush);
  }

  onTransportDrained(): void {
    this.#transportFull = false;
    this.#bytesWhileFull = 0;
    if (this.hasRoom) this.#listener.onRoom();
  }

  /** Writes what is gathered, and nothing ever after: no frame may follow a close (§2.4.3). */
  seal(): void {
    this.#sealed = true;
    this.#write();
  }

  readonly #flush = (): void => {
    if (this.#sealed) return;
    this.#listener.beforeFlush();
    this.#flushScheduled = false;
    const hadRoom = this.hasRoom;
    this.#bytesWrittenEarly = 0;
    this.#write();
    if (this.#bytesWhileFull > MAX_UNREAD_BYTES) this.#listener.onOverrun();
    else if (!hadRoom && this.hasRoom) this.#listener.onRoom();
  };

  #write(): void {
    if (this.#writer.length === 0) return;
    if (this.#transportFull) this.#bytesWhileFull += this.#writer.length;
    this.active = true;
    this.#transportFull = !this.#transport.write(this.#writer.take());
  }

  #endFrame(start: number, type: number, channel: number): void {
    const { bytes, length } = this.#writer;
    bytes.writeUInt32BE(length - start, start);
    bytes[start + 4] = HEADER_BYTES / 4;
    bytes[start + 5] = type;
    bytes.writeUInt16BE(channel, start + 6);
    this.scheduleFlush();
  }
}

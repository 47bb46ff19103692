import { Network } from "../../support/network.ts";

const TRANSFER_CODE = 0x14;
/** AMQP 1.0 §2.3.1: a frame's header, and then the descriptor of its performative. */
const CODE_OFFSET = 10;

/** Counts what engines write to each other, over wires that take a millisecond. */
export class CountingNetwork extends Network {
  readonly counts = { messages: 0, frames: 0, bytes: 0 };

  override wire(one: string, other: string) {
    const wire = super.wire(one, other);
    wire.delayMs = 1;
    wire.onCarried ??= (bytes) => this.#count(bytes);
    return wire;
  }

  /** A payload over 16 KiB is written apart from its frame, so only `bytes` is exact while those are sent. */
  #count(bytes: Buffer) {
    this.counts.bytes += bytes.length;
    for (let at = 0; at + 4 <= bytes.length; at += Math.max(8, bytes.readUInt32BE(at))) {
      this.counts.frames++;
      if (bytes.readUInt32BE(at) > CODE_OFFSET && bytes[at + CODE_OFFSET] === TRANSFER_CODE) this.counts.messages++;
    }
  }
}

import type { Envelope } from "../../amqp/message/envelope.ts";
import { ChurnMap } from "../../base/churn-map.ts";

/** How many of a body's bytes go into its key. */
const SAMPLES = 64;
/** The records here, and the views of one buffer. */
const OVERHEAD_BYTES = 1024;

interface Use {
  readonly body: Buffer;
  holders: number;
  writers: number;
}

/**
 * The large bodies that an engine keeps in memory. Each counts once, by the memory that it keeps alive, however many
 * envelopes and connections hold it.
 */
export class LargeBodies {
  readonly #uses = new ChurnMap<ArrayBufferLike, Use>();
  /** The latest body with each key. Comparing with more than one could take long. */
  readonly #byKey = new ChurnMap<number, Buffer>();
  #heldBytes = 0;
  #writingBytes = 0;

  get heldBytes(): number {
    return this.#heldBytes;
  }

  /** The part of `heldBytes` that connections have yet to write. */
  get writingBytes(): number {
    return this.#writingBytes;
  }

  /** For a message that was read from the store or from a peer, which gives each subscription a copy of its own. */
  share(envelope: Envelope): void {
    const { largeBody } = envelope;
    if (largeBody === undefined || envelope.referenceCount > 0) return;
    const held = this.#byKey.get(keyOf(largeBody));
    if (held?.equals(largeBody)) envelope.replaceLargeBody(held);
  }

  retain(body: Buffer): void {
    this.#useOf(body).holders++;
  }

  release({ buffer }: Buffer): void {
    const use = this.#uses.get(buffer) as Use;
    if (--use.holders > 0) return;
    this.#uses.delete(buffer);
    this.#heldBytes -= footprintOf(buffer);
    const key = keyOf(use.body);
    if (this.#byKey.get(key) === use.body) this.#byKey.delete(key);
  }

  /** Counts bytes that a connection is writing. Call the result once, when it has done so. */
  retainForWrite(bytes: Buffer): () => void {
    const use = this.#useOf(bytes);
    use.holders++;
    if (use.writers++ === 0) this.#writingBytes += footprintOf(bytes.buffer);
    return () => {
      if (--use.writers === 0) this.#writingBytes -= footprintOf(bytes.buffer);
      this.release(bytes);
    };
  }

  #useOf(body: Buffer): Use {
    let use = this.#uses.get(body.buffer);
    if (use === undefined) {
      use = { body, holders: 0, writers: 0 };
      this.#uses.set(body.buffer, use);
      this.#byKey.set(keyOf(body), body);
      this.#heldBytes += footprintOf(body.buffer);
    }
    return use;
  }
}

function footprintOf({ byteLength }: ArrayBufferLike): number {
  return byteLength + OVERHEAD_BYTES;
}

/** Different bodies can have the same key, and then the earlier one is shared no further. */
function keyOf(body: Buffer): number {
  let key = body.length;
  for (let at = 0; at <= SAMPLES; at++)
    key = (Math.imul(key, 31) + (body[Math.floor(((body.length - 1) * at) / SAMPLES)] as number)) | 0;
  return key;
}

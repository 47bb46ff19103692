import type { Envelope } from "../../amqp/message/envelope.ts";
import { MemoryShare, type PeeringApi, type Queue } from "../../engine/index.ts";

/** Keeps the messages that other engines hand over, as they drain or stop, from filling this process. */
export class HandoffAdmission {
  readonly #peering: PeeringApi;
  readonly #onChange: () => void;
  #isShortOfMemory = false;

  /** `onChange` is called when `isShortOfMemory` has changed. */
  constructor(peering: PeeringApi, onChange: () => void) {
    this.#peering = peering;
    this.#onChange = onChange;
  }

  /** As of the last `review`. */
  get isShortOfMemory(): boolean {
    return this.#isShortOfMemory;
  }

  review(): void {
    const isShort =
      this.#peering.memoryShare > (this.#isShortOfMemory ? MemoryShare.handoffResumed : MemoryShare.handoffPaused);
    if (isShort === this.#isShortOfMemory) return;
    this.#isShortOfMemory = isShort;
    this.#onChange();
  }

  /** For a message that moves to a queue here. One for a queue that is keeping up does not wait for memory. */
  mustWaitToEnter(queue: Queue, envelope: Envelope): boolean {
    this.review();
    return this.#peering.memoryShare > MemoryShare.handoffWaiting && this.#peering.mustWait(queue, envelope, true);
  }

  /** For a message that a stopping engine leaves in an outbox here. A reply may use all of the memory, as anywhere. */
  mustWaitToPark(outbox: Queue, isReply: boolean): boolean {
    if (this.#peering.memoryShare <= (isReply ? 1 : MemoryShare.handoffWaiting)) return false;
    this.#peering.pollForRoom(outbox);
    return true;
  }
}

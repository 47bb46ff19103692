import type { Message } from "../model/message.ts";
import { Queue } from "./queue.ts";

/** The queue behind an outbox, with what the outbox needs to keep its sequences and its definition safe. */
export class OutboxQueue extends Queue {
  /** No stored message above this sequence has ever been transmitted. */
  get deliveryHorizon(): number {
    return this.queueStore?.horizon ?? 0;
  }

  /** The sequence of the next message to transmit. */
  get firstWaitingSequence(): number | undefined {
    return this.dispatcher.firstWaiting?.sequence;
  }

  /** Of the messages that it holds, whether or not they are on their way. */
  get oldestSequence(): number | undefined {
    const sent = Array.from(this.dispatcher.allConsumers, ({ lowestSequence }) => lowestSequence);
    const oldest = Math.min(this.firstWaitingSequence ?? Infinity, ...sent);
    return oldest === Infinity ? undefined : oldest;
  }

  /** Includes the messages that wait for their commit. */
  get depthWithCommitting(): number {
    return this.depth + this.capacity.reserved.messages;
  }

  get depthBytesWithCommitting(): number {
    return this.depthBytes + this.capacity.reserved.bytes;
  }

  /** Whether no message is in the queue, waiting to enter it, or still in the store. */
  get isEmpty(): boolean {
    return this.depth === 0 && !this.isCommitting && !this.isBlocked && (this.queueStore?.isEmpty ?? true);
  }

  /** Takes a message that has its peer header already, whatever the limits. */
  append(message: Message): void {
    this.put(message, "transfer");
  }

  /** Whether every message up to a sequence has left. */
  hasPassedOn(sequence: number): boolean {
    const isTransmitted = (this.firstWaitingSequence ?? Infinity) > sequence && this.idleCount === this.waitingCount;
    const isConfirmed = [...this.view.allConsumers].every((consumer) => !consumer.holdsUpTo(sequence));
    // Those that wait for their commit are the latest.
    return isTransmitted && isConfirmed && this.lastSequence - this.capacity.reserved.messages >= sequence;
  }

  /** Returns whether that takes a commit, and if so calls back once the definition is stored. */
  saveDefinition(definition: string, stored: () => void): boolean {
    if (!this.queueStore?.redefine(definition)) return false;
    this.queueStore.journal.onceStored(stored);
    return true;
  }
}

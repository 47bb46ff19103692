import { formatSize } from "../../base/units.ts";
import type { QueueSettings } from "../settings.ts";

/** A count of messages and their bytes. */
export class Tally {
  messages = 0;
  bytes = 0;

  add(sizeBytes: number): void {
    this.messages++;
    this.bytes += sizeBytes;
  }

  remove(sizeBytes: number): void {
    this.messages--;
    this.bytes -= sizeBytes;
  }
}

/** How full a queue is, against its limits. */
export class Capacity {
  /** In the queue, whether waiting or in a consumer's hands. */
  readonly held = new Tally();
  /** Let in, but not yet committed. */
  readonly promised = new Tally();
  readonly #limits: QueueSettings;

  constructor(limits: QueueSettings) {
    this.#limits = limits;
  }

  get isExceeded(): boolean {
    return this.held.messages > this.#limits.maxMessages || this.held.bytes > this.#limits.maxBytes;
  }

  hasRoomFor(sizeBytes: number): boolean {
    return !this.#isFullByCount && this.held.bytes + this.promised.bytes + sizeBytes <= this.#limits.maxBytes;
  }

  /** Why a message of this size is turned away, unless the queue makes room or lets it wait for some. */
  objectionTo(sizeBytes: number): string | undefined {
    const { maxMessages, maxBytes, overflow } = this.#limits;
    if (sizeBytes <= maxBytes && (overflow !== "reject" || this.hasRoomFor(sizeBytes))) return undefined;
    if (this.#isFullByCount) return `it holds its maxMessages of ${maxMessages}`;
    return `${formatSize(sizeBytes)} more would take it past its maxBytes of ${formatSize(maxBytes)}`;
  }

  get #isFullByCount(): boolean {
    return this.held.messages + this.promised.messages >= this.#limits.maxMessages;
  }
}

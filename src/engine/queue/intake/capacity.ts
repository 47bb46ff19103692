import { formatSize } from "../../../base/units.ts";
import type { QueueSettings } from "../../model/settings.ts";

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
  /** In the queue, whether waiting or delivered and unsettled. */
  readonly held = new Tally();
  /** Admitted, and waiting for their commit. */
  readonly reserved = new Tally();
  limits: QueueSettings;

  constructor(limits: QueueSettings) {
    this.limits = limits;
  }

  get isReached(): boolean {
    return this.held.messages >= this.limits.maxMessages || this.held.bytes >= this.limits.maxBytes;
  }

  get isExceeded(): boolean {
    return this.held.messages > this.limits.maxMessages || this.held.bytes > this.limits.maxBytes;
  }

  hasRoomFor(sizeBytes: number, messages = 1, { maxMessages, maxBytes } = this.limits): boolean {
    const { held, reserved } = this;
    return (
      held.messages + reserved.messages + messages <= maxMessages && held.bytes + reserved.bytes + sizeBytes <= maxBytes
    );
  }

  /** Why a message of this size is refused, unless the queue makes room or lets it wait for some. */
  checkRoom(sizeBytes: number): string | undefined {
    const { maxBytes, overflow } = this.limits;
    const isAdmitted = sizeBytes <= maxBytes && (overflow !== "reject" || this.hasRoomFor(sizeBytes));
    return isAdmitted ? undefined : this.describeShortage(sizeBytes, 1);
  }

  describeShortage(sizeBytes: number, messages: number): string {
    const { maxMessages, maxBytes } = this.limits;
    if (!this.#hasRoomForCount(1)) return `it holds its maxMessages of ${maxMessages}`;
    if (!this.#hasRoomForCount(messages))
      return `${messages} more would take it past its maxMessages of ${maxMessages}`;
    return `${formatSize(sizeBytes)} more would take it past its maxBytes of ${formatSize(maxBytes)}`;
  }

  describeExcess(): string {
    const { maxMessages, maxBytes } = this.limits;
    return this.held.messages > maxMessages
      ? `more than its maxMessages of ${maxMessages} were waiting`
      : `more than its maxBytes of ${formatSize(maxBytes)} were waiting`;
  }

  #hasRoomForCount(messages: number): boolean {
    return this.held.messages + this.reserved.messages + messages <= this.limits.maxMessages;
  }
}

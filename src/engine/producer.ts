import type { Envelope } from "../amqp/message/envelope.ts";
import { formatSize } from "../base/units.ts";
import type { Receipt } from "./message.ts";
import type { Queue } from "./queue/queue.ts";
import { Refusal } from "./refusal.ts";
import type { Router } from "./router.ts";

/** One source of messages: for one address or, without one, for whichever each message names. */
export class Producer {
  readonly #router: Router;
  readonly #address: string | undefined;
  readonly #maxMessageBytes: number;
  /** The queues at which its messages may be waiting for room. */
  readonly #blockingQueues = new Set<Queue>();

  constructor(router: Router, address: string | undefined, maxMessageBytes: number) {
    this.#router = router;
    this.#address = address;
    this.#maxMessageBytes = maxMessageBytes;
  }

  /** `sizeBytes` is the size as sent: the envelope of a message over the limit need hold only its start. */
  send(envelope: Envelope, sizeBytes: number, receipt: Receipt): void {
    const address = this.#address ?? envelope.to;
    const queue = sizeBytes > this.#maxMessageBytes ? this.#tooLarge(sizeBytes) : this.#router.destination(address);
    if (queue instanceof Refusal) {
      this.#router.refuse(address, envelope, queue, receipt);
      return;
    }
    if (queue.settings.overflow === "block") this.#blockingQueues.add(queue);
    this.#router.route(queue, envelope, receipt);
  }

  close(): void {
    for (const queue of this.#blockingQueues) queue.intake.withdraw(this);
  }

  #tooLarge(sizeBytes: number): Refusal {
    const limit = `${this.#maxMessageBytes} bytes (maxMessageSize: ${formatSize(this.#maxMessageBytes)})`;
    return new Refusal("too-large", `the message has ${sizeBytes} bytes, over the limit of ${limit}`);
  }
}

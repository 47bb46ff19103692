import type { Envelope } from "../amqp/message/envelope.ts";
import type { Clock } from "../base/clock.ts";
import { formatSize } from "../base/units.ts";
import { replyAddressOf, toAddressOf } from "./address.ts";
import type { Client } from "./client.ts";
import type { Posting } from "./destination.ts";
import type { Directory } from "./directory.ts";
import type { Receipt } from "./message.ts";
import type { Queue } from "./queue/queue.ts";
import { Refusal } from "./refusal.ts";
import { reportAddressOf } from "./reports.ts";
import type { Router } from "./router.ts";
import type { Transaction } from "./transaction.ts";

export interface ProducerOptions {
  readonly directory: Directory;
  readonly router: Router;
  readonly clock: Clock;
  readonly maxMessageBytes: number;
}

/** One source of messages: for one canonical address or, without one, for whichever each message names. */
export class Producer {
  readonly #options: ProducerOptions;
  readonly #client: Client;
  readonly #address: string | undefined;
  /** The queues at which its messages may be waiting for room. */
  readonly #blockingQueues = new Set<Queue>();

  constructor(options: ProducerOptions, client: Client, address: string | undefined) {
    this.#options = options;
    this.#client = client;
    this.#address = address;
  }

  /** `sizeBytes` is the size as sent: the envelope of a message over the limit need hold only its start. */
  send(envelope: Envelope, sizeBytes: number, receipt: Receipt, transaction?: Transaction): void {
    const { directory, router } = this.#options;
    const address = this.#address ?? directory.canonical(toAddressOf(envelope) ?? "");
    const posting = this.#post(address, envelope, sizeBytes);
    const refusal = posting instanceof Refusal ? posting : transaction?.send(posting);
    if (refusal !== undefined) {
      transaction?.doom(refusal);
      router.noteRefusal(address, envelope, refusal);
      receipt.refuse(refusal);
    } else if (transaction !== undefined) {
      receipt.confirm();
    } else {
      // Subscriptions come and go, so a queue is remembered only while it blocks.
      for (const queue of this.#blockingQueues) if (!queue.intake.isBlocked) this.#blockingQueues.delete(queue);
      for (const queue of router.route(posting as Posting, receipt)) {
        if (queue.intake.isBlocked) this.#blockingQueues.add(queue);
      }
    }
  }

  close(): void {
    for (const queue of this.#blockingQueues) queue.intake.withdraw(this);
  }

  #post(address: string, envelope: Envelope, sizeBytes: number): Posting | Refusal {
    const { directory, clock, maxMessageBytes } = this.#options;
    const sender = this.#client;
    if (address === "") return new Refusal("invalid-address", 'the message has no "to", and its link no address');
    const destination = directory.destination(sender, address);
    if (destination instanceof Refusal) return destination;
    if (sizeBytes > maxMessageBytes) return tooLarge(sizeBytes, maxMessageBytes);
    const reportTo = this.#returnAddress(reportAddressOf(envelope));
    if (reportTo instanceof Refusal) return reportTo;
    const replyTo = this.#returnAddress(replyAddressOf(envelope)) ?? reportTo;
    if (replyTo instanceof Refusal) return replyTo;
    return { sender, destination, envelope, arrivedAtMs: clock.now(), replyTo, reportTo };
  }

  #returnAddress(named: string | undefined): string | Refusal | undefined {
    if (named === undefined) return undefined;
    const { directory } = this.#options;
    const address = directory.canonical(named);
    return directory.guard.checkReplyTo(this.#client, address) ?? address;
  }
}

export function tooLarge(sizeBytes: number, maxBytes: number): Refusal {
  const limit = `${maxBytes} bytes (maxMessageSize: ${formatSize(maxBytes)})`;
  return new Refusal("too-large", `the message has ${sizeBytes} bytes, over the limit of ${limit}`);
}

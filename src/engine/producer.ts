import type { Envelope } from "../amqp/message/envelope.ts";
import { Cache } from "../base/cache.ts";
import type { Clock } from "../base/clock.ts";
import { formatSize } from "../base/units.ts";
import { replyAddressOf, toAddressOf } from "./address.ts";
import type { Anteroom } from "./anteroom.ts";
import type { Client } from "./client.ts";
import { type Posting, wouldBeStored } from "./destination.ts";
import type { Directory } from "./directory.ts";
import type { Receipt } from "./message.ts";
import { TEMPORARY_PREFIX } from "./names.ts";
import type { Bindings } from "./points/points.ts";
import type { Queue } from "./queue/queue.ts";
import { Refusal } from "./refusal.ts";
import { reportAddressOf } from "./reports.ts";
import type { Headroom } from "./room/headroom.ts";
import { Pacer } from "./room/pacer.ts";
import type { Router } from "./router.ts";
import { type Transaction, tooMuchPending } from "./transaction.ts";

export interface ProducerOptions {
  readonly directory: Directory;
  readonly router: Router;
  readonly anteroom: Anteroom;
  readonly headroom: Headroom;
  readonly clock: Clock;
  readonly maxMessageBytes: number;
  readonly maxPendingBytes: number;
}

/** One source of messages: for one address or, without one, for whichever each message names. */
export class Producer {
  onClosed: (() => void) | undefined;
  readonly #options: ProducerOptions;
  readonly #client: Client;
  readonly #address: string | undefined;
  readonly #bindings: Bindings = new Cache();
  /** The queues at which its messages may be waiting for room. */
  readonly #blockingQueues = new Set<Queue>();
  /** By address, how many of its messages are in the anteroom. */
  readonly #waiting = new Map<string, number>();
  readonly #onRequest: (replyTo: string, isScoped: boolean) => void;
  #pacer: Pacer | undefined;
  #closed = false;

  /** `onRequest` hears of each named reply-to, and whether that has been bound to this engine's point. */
  constructor(
    options: ProducerOptions,
    client: Client,
    address: string | undefined,
    onRequest: (replyTo: string, isScoped: boolean) => void,
  ) {
    this.#onRequest = onRequest;
    this.#options = options;
    this.#client = client;
    this.#address = address;
  }

  /** `sizeBytes` is the size as sent: the envelope of a message that was too much to hold need hold only its start. */
  send(envelope: Envelope, sizeBytes: number, receipt: Receipt, transaction?: Transaction): void {
    const given = this.#address ?? toAddressOf(envelope) ?? "";
    const posting = this.#post(given, envelope, sizeBytes);
    const refusal = posting instanceof Refusal ? posting : transaction?.send(posting);
    if (refusal !== undefined) {
      transaction?.doom(refusal);
      this.#refuse(given, envelope, refusal, receipt);
    } else if (transaction !== undefined) {
      receipt.confirm();
    } else {
      this.#pace(given, posting as Posting, receipt);
    }
  }

  close(): void {
    this.#pacer?.releaseAll();
    if (!this.#closed) this.onClosed?.();
    this.#closed = true;
    for (const queue of this.#blockingQueues) queue.intake.withdraw(this);
  }

  #pace(given: string, posting: Posting, receipt: Receipt): void {
    const { headroom } = this.#options;
    const admission = headroom.admissionOf(posting);
    if (admission instanceof Refusal || (admission === "go" && !this.#pacer?.holds(given))) {
      this.#enter(given, admission instanceof Refusal ? admission : posting, posting.envelope, receipt);
      return;
    }
    posting.envelope.compact();
    this.#pacer ??= new Pacer(headroom);
    this.#pacer.hold(given, {
      isSlowed: () => headroom.admissionOf(posting) === "slow",
      proceed: () => {
        const latest = headroom.admissionOf(posting);
        this.#enter(given, latest instanceof Refusal ? latest : this.#renewed(posting), posting.envelope, receipt);
      },
    });
  }

  #enter(given: string, posting: Posting | Refusal, envelope: Envelope, receipt: Receipt): void {
    if (posting instanceof Refusal) this.#refuse(given, envelope, posting, receipt);
    else if (this.#mustWait(given, posting)) this.#wait(given, posting, receipt);
    else this.#route(posting, receipt);
  }

  /** While a message waited, its destination may have gone. */
  #renewed(posting: Posting): Posting | Refusal {
    const destination = this.#options.directory.resolve(posting.destination.name);
    return destination instanceof Refusal ? destination : { ...posting, destination };
  }

  #route(posting: Posting, receipt: Receipt): void {
    // Subscriptions come and go, so a queue is remembered only while it blocks.
    for (const queue of this.#blockingQueues) if (!queue.intake.isBlocked) this.#blockingQueues.delete(queue);
    for (const queue of this.#options.router.route(posting, receipt)) {
      if (queue.intake.isBlocked) this.#blockingQueues.add(queue);
    }
  }

  #refuse(given: string, envelope: Envelope, refusal: Refusal, receipt: Receipt): void {
    const { directory, router } = this.#options;
    router.noteRefusal(directory.canonical(given), envelope, refusal);
    receipt.refuse(refusal);
  }

  /** A non-persistent message waits only to keep its place behind this producer's persistent ones. */
  #mustWait(given: string, posting: Posting): boolean {
    if (this.#waiting.size > 0 && this.#waiting.has(given)) return true;
    return posting.envelope.durable && !this.#options.anteroom.isOpen && wouldBeStored(posting);
  }

  #wait(given: string, posting: Posting, receipt: Receipt): void {
    const { anteroom } = this.#options;
    posting.envelope.compact();
    this.#waiting.set(given, (this.#waiting.get(given) ?? 0) + 1);
    anteroom.wait((outage) => {
      const others = (this.#waiting.get(given) as number) - 1;
      if (others > 0) this.#waiting.set(given, others);
      else this.#waiting.delete(given);
      const refusal = this.#closed ? WITHDRAWN : wouldBeStored(posting) ? outage : undefined;
      const renewed = refusal ?? this.#renewed(posting);
      if (renewed instanceof Refusal) this.#refuse(given, posting.envelope, renewed, receipt);
      else this.#route(renewed, receipt);
    });
  }

  #post(given: string, sent: Envelope, sizeBytes: number): Posting | Refusal {
    const { directory, clock, maxMessageBytes } = this.#options;
    const sender = this.#client;
    if (given === "") return new Refusal("invalid-address", 'the message has no "to", and its link no address');
    const destination = directory.destination(sender, given, sent, this.#bindings);
    if (destination instanceof Refusal) return destination;
    if (sizeBytes > maxMessageBytes) return tooLarge(sizeBytes, maxMessageBytes);
    if (sizeBytes > sent.bytes.length) return tooMuchPending(this.#options.maxPendingBytes);
    const reportTo = this.#returnAddress(reportAddressOf(sent));
    if (reportTo instanceof Refusal) return reportTo;
    const replyTo = this.#returnAddress(replyAddressOf(sent)) ?? reportTo;
    if (replyTo instanceof Refusal) return replyTo;
    const envelope = replyTo === undefined ? sent : directory.placement.scopeReplies(sent);
    if (replyTo?.startsWith(TEMPORARY_PREFIX) === false) this.#onRequest(replyTo, envelope !== sent);
    return { sender, destination, envelope, arrivedAtMs: clock.now(), replyTo, reportTo };
  }

  #returnAddress(named: string | undefined): string | Refusal | undefined {
    if (named === undefined) return undefined;
    const { directory } = this.#options;
    const address = directory.canonical(named);
    return directory.guard.checkReplyTo(this.#client, address) ?? address;
  }
}

const WITHDRAWN = new Refusal("not-stored", "its sender left while it waited for the store");

export function tooLarge(sizeBytes: number, maxBytes: number): Refusal {
  const limit = `${maxBytes} bytes (maxMessageSize: ${formatSize(maxBytes)})`;
  return new Refusal("too-large", `the message has ${sizeBytes} bytes, over the limit of ${limit}`);
}

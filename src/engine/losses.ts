import { Annotation, type FailureCode } from "../amqp/message/conventions.ts";
import type { Envelope } from "../amqp/message/envelope.ts";
import type { Clock } from "../base/clock.ts";
import { canonicalAddress } from "./address.ts";
import type { Conversation, Conversations } from "./conversations.ts";
import type { Destination } from "./destination.ts";
import type { DropLog, DropReason, UndeliveredReason } from "./drops.ts";
import { type Message, NO_RECEIPT } from "./message.ts";
import { SYSTEM_PREFIX, UNDELIVERED } from "./names.ts";
import type { Queue, QueueListener } from "./queue/queue.ts";
import type { Queues } from "./queues.ts";
import { Refusal } from "./refusal.ts";
import { failureReport, type Reportable, reportAddressOf } from "./reports.ts";

export interface LossesOptions {
  readonly engine: string;
  readonly drops: DropLog;
  readonly conversations: Conversations;
  readonly clock: Clock;
  readonly queues: () => Queues;
}

/** What becomes of a message that will not be consumed: it is named, perhaps set aside, and its requestor is told. */
export class Losses implements QueueListener {
  readonly #options: LossesOptions;

  constructor(options: LossesOptions) {
    this.#options = options;
  }

  onReplyConsumed(conversation: Conversation): void {
    this.#options.conversations.close(conversation);
  }

  onRefused(address: string, envelope: Envelope, { reason, detail }: Refusal, answers: Conversation | undefined): void {
    this.#record(address, envelope, reason, answers);
    if (answers && reason === "too-large") this.#report(answers, reason, `the reply was refused: ${detail}`);
  }

  onDropped(queue: Destination, message: Message, reason: DropReason): void {
    this.#record(queue.name, message.envelope, reason, message.answers);
    if (reason === "discarded" && isOrdinary(queue)) {
      this.#report(asRequest(message), "queue-full", `"${queue.name}" discarded it to make room for a newer message`);
    }
  }

  onUndeliverable(queue: Queue, message: Message, reason: UndeliveredReason, detail: string): void {
    this.#record(queue.name, message.envelope, reason, message.answers);
    if (queue.name === UNDELIVERED) return;
    const { queues, clock } = this.#options;
    const undelivered = queues().named(UNDELIVERED);
    const envelope = message.envelope.annotated(
      new Map([
        [Annotation.reason, reason],
        [Annotation.detail, detail],
        [Annotation.origin, queue.name],
      ]),
    );
    // In the turn that removed it from its queue, and so in the same commit.
    const expiresAtMs = clock.now() + undelivered.settings.expiryMs;
    undelivered.intake.take({ envelope, expiresAtMs, availableAtMs: 0, answers: undefined }, NO_RECEIPT);
    if (isOrdinary(queue))
      this.#report(asRequest(message), "dead-lettered", `it was moved to ${UNDELIVERED}: ${detail}`);
  }

  #record(address: string, envelope: Envelope, reason: DropReason, answers: Conversation | undefined): void {
    this.#options.drops.record(address, envelope, reason);
    if (answers) this.#options.conversations.close(answers);
  }

  #report(request: Reportable, code: FailureCode, detail: string): void {
    const { reportTo, expiresAtMs } = request;
    const { queues, conversations, clock } = this.#options;
    if (reportTo === undefined) return;
    const queue = queues().resolve(canonicalAddress(reportTo, this.#options.engine));
    if (queue instanceof Refusal || !isOrdinary(queue)) return;
    const envelope = failureReport(request, code, detail);
    if (!queue.capacity.hasRoomFor(envelope.bytes.length)) return;
    queue.intake.take(
      { envelope, expiresAtMs, availableAtMs: 0, answers: conversations.answer(queue, envelope, clock.now()) },
      NO_RECEIPT,
    );
  }
}

function asRequest({ envelope, expiresAtMs }: Message): Reportable {
  const { messageId, correlationId } = envelope;
  return { messageId, correlationId, expiresAtMs, reportTo: reportAddressOf(envelope) };
}

/** A request that one subscription loses may yet be answered through another, and one set aside was reported already. */
function isOrdinary({ name }: Destination): boolean {
  return !name.startsWith(SYSTEM_PREFIX);
}

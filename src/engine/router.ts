import { textOf } from "../amqp/codec/values.ts";
import { Annotation } from "../amqp/message/conventions.ts";
import type { Envelope } from "../amqp/message/envelope.ts";
import type { Clock } from "../base/clock.ts";
import type { Conversation, Conversations } from "./conversations.ts";
import type { Losses } from "./losses.ts";
import { ownExpiry, type Receipt } from "./message.ts";
import { UNDELIVERED } from "./names.ts";
import type { Queue } from "./queue/queue.ts";
import type { Queues } from "./queues.ts";
import { Refusal } from "./refusal.ts";
import { reportAddressOf } from "./reports.ts";

export interface RouterOptions {
  readonly queues: Queues;
  readonly conversations: Conversations;
  readonly losses: Losses;
  readonly clock: Clock;
}

/** Decides where a sent message goes, how long it lives and which conversation it belongs to. */
export class Router {
  readonly #options: RouterOptions;

  constructor(options: RouterOptions) {
    this.#options = options;
  }

  destination(address: string | undefined): Queue | Refusal {
    if (address === undefined)
      return new Refusal("invalid-address", 'the message has no "to", and its link no address');
    const queue = this.#options.queues.resolve(address);
    if (queue instanceof Refusal || queue.name !== UNDELIVERED) return queue;
    return new Refusal("not-allowed", `only the broker sends to ${UNDELIVERED}`);
  }

  route(queue: Queue, envelope: Envelope, receipt: Receipt): void {
    const { queues, conversations, losses, clock } = this.#options;
    const nowMs = clock.now();
    const answers = conversations.answer(queue, envelope, nowMs);
    const expiresAtMs = ownExpiry(envelope, nowMs) ?? inheritedExpiry(answers) ?? nowMs + queue.settings.expiryMs;
    const message = { envelope, expiresAtMs, answers };
    if (expiresAtMs <= nowMs) {
      losses.onDropped(queue, message, "expired");
      receipt.confirm();
      return;
    }

    const reportTo = reportAddressOf(envelope);
    const replyTo = envelope.replyTo ?? reportTo;
    const refusal = objection(queue, envelope, replyTo !== undefined);
    if (refusal !== undefined) {
      losses.onRefused(queue.name, envelope, refusal, answers);
      receipt.refuse(refusal);
      return;
    }
    if (replyTo !== undefined) {
      conversations.open({
        replyQueue: queues.localName(replyTo),
        messageId: envelope.messageId,
        correlationId: envelope.correlationId,
        expiresAtMs,
        replyInheritsExpiry: queue.settings.replyExpiry === "inherit",
        reportTo,
      });
    }
    queue.intake.take(message, receipt);
  }

  /** Turns a message away before it reaches a queue. */
  refuse(address: string | undefined, envelope: Envelope, refusal: Refusal, receipt: Receipt): void {
    const { queues, conversations, losses, clock } = this.#options;
    const name = queues.localName(address ?? "");
    const queue = queues.find(name);
    losses.onRefused(name, envelope, refusal, queue && conversations.answer(queue, envelope, clock.now()));
    receipt.refuse(refusal);
  }
}

function inheritedExpiry(request: Conversation | undefined): number | undefined {
  return request?.replyInheritsExpiry && request.expiresAtMs !== Infinity ? request.expiresAtMs : undefined;
}

function objection(queue: Queue, envelope: Envelope, isRequest: boolean): Refusal | undefined {
  if (isRequest && queue.consumerCount === 0) {
    const rejects =
      queue.settings.noResponder === "reject" || textOf(envelope.annotation(Annotation.noResponder)) === "reject";
    if (rejects) return new Refusal("no-responder", `queue "${queue.name}" has no consumer`);
  }
  const fullness = queue.capacity.objectionTo(envelope.bytes.length);
  return fullness === undefined ? undefined : new Refusal("queue-full", `queue "${queue.name}" is full: ${fullness}`);
}

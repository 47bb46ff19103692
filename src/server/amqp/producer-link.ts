import type { Ending } from "../../amqp/ending.ts";
import { Condition, DecodeError } from "../../amqp/errors.ts";
import { ACCEPTED, type AmqpError, amqpError, type Outcome } from "../../amqp/frames/outcomes.ts";
import type { IncomingDelivery, Receiver, ReceiverHandler } from "../../amqp/link/receiver.ts";
import { Envelope } from "../../amqp/message/envelope.ts";
import type { Receipt } from "../../engine/message.ts";
import type { Producer } from "../../engine/producer.ts";
import type { Refusal } from "../../engine/refusal.ts";
import { errorFor } from "./conditions.ts";

/** How many messages one link may have on their way in. Those that wait for room or for a commit count. */
const CREDIT_WINDOW = 1000;

/** A link on which a client sends: its transfers become the messages of one producer. */
export class ProducerLink implements ReceiverHandler {
  readonly producer: Producer;
  readonly #link: Receiver;
  readonly #onEnded: (ending: Ending) => void;
  #unanswered = 0;

  constructor(link: Receiver, producer: Producer, onEnded: (ending: Ending) => void) {
    this.producer = producer;
    this.#link = link;
    this.#onEnded = onEnded;
    link.setCredit(CREDIT_WINDOW);
  }

  onDelivery(delivery: IncomingDelivery): void {
    this.#unanswered++;
    let envelope: Envelope;
    try {
      envelope = new Envelope(delivery.bytes, delivery.bytes.length < delivery.sizeBytes);
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      this.reject(delivery, amqpError(error.condition, `the message is malformed: ${error.message}`));
      return;
    }
    this.producer.send(envelope, delivery.sizeBytes, new LinkReceipt(this, delivery));
  }

  onDetach(ending: Ending): void {
    this.producer.close();
    this.#onEnded(ending);
  }

  settle(delivery: IncomingDelivery, outcome: Outcome): void {
    this.#link.settle(delivery, outcome);
    const grantable = CREDIT_WINDOW - --this.#unanswered;
    // In large steps, to save frames; but a link that has run dry gets whatever there is.
    if (grantable - this.#link.credit >= CREDIT_WINDOW / 2 || this.#link.credit === 0) this.#link.setCredit(grantable);
  }

  reject(delivery: IncomingDelivery, error: AmqpError): void {
    this.settle(delivery, { kind: "rejected", error });
    // A sender that wants no outcomes can only be told of its own mistake through the link.
    const isMistake = error.condition === Condition.messageSizeExceeded || error.condition === Condition.decodeError;
    if (delivery.settled && isMistake) this.#link.close(error);
  }
}

class LinkReceipt implements Receipt {
  readonly #link: ProducerLink;
  readonly #delivery: IncomingDelivery;

  constructor(link: ProducerLink, delivery: IncomingDelivery) {
    this.#link = link;
    this.#delivery = delivery;
  }

  get sender(): Producer {
    return this.#link.producer;
  }

  confirm(): void {
    this.#link.settle(this.#delivery, ACCEPTED);
  }

  refuse(refusal: Refusal): void {
    this.#link.reject(this.#delivery, errorFor(refusal));
  }
}

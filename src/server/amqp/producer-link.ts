import type { Ending } from "../../amqp/ending.ts";
import { Condition, DecodeError } from "../../amqp/errors.ts";
import { ACCEPTED, type AmqpError, type Outcome } from "../../amqp/frames/outcomes.ts";
import { CreditWindow } from "../../amqp/link/credit-window.ts";
import type { IncomingDelivery, Receiver, ReceiverHandler } from "../../amqp/link/receiver.ts";
import { Envelope } from "../../amqp/message/envelope.ts";
import type { Receipt } from "../../engine/message.ts";
import type { Producer } from "../../engine/producer.ts";
import { Refusal } from "../../engine/refusal.ts";
import { Stage, type Traffic } from "../moving/traffic.ts";
import type { Caller } from "./caller.ts";
import { errorFor } from "./conditions.ts";
import { type Transactions, UNKNOWN_TRANSACTION } from "./transactions.ts";

/** Qpid JMS holds a temporary queue by a link on which it never sends, and on which it does not answer a drain. */
const QPID_CREATOR = "qpid-jms:temp-queue-creator:";

/** A link on which a client sends: its transfers become the messages of one producer. */
export class ProducerLink implements ReceiverHandler {
  readonly producer: Producer;
  readonly #link: Receiver;
  readonly #transactions: Transactions;
  readonly #onEnded: (ending: Ending) => void;
  readonly #traffic: Traffic;
  readonly #window: CreditWindow;

  constructor(
    link: Receiver,
    producer: Producer,
    { visit, transactions, traffic }: Caller,
    onEnded: (ending: Ending) => void,
  ) {
    this.producer = producer;
    this.#link = link;
    this.#transactions = transactions;
    this.#onEnded = onEnded;
    this.#traffic = traffic;
    producer.isLeaving = (): boolean => traffic.stage === Stage.sends;
    this.#window = new CreditWindow(link, visit.arriving, traffic.stage === Stage.sends);
    if (!link.name.startsWith(QPID_CREATOR)) traffic.producers.add(this.#window);
  }

  onDrained(): void {
    this.#traffic.changed();
  }

  onDelivery(delivery: IncomingDelivery): void {
    const { state, bytes, sizeBytes } = delivery;
    this.#window.onArrived(bytes.length);
    const transaction = state?.kind === "transactional-state" ? this.#transactions.find(state.txnId) : undefined;
    const receipt = new LinkReceipt(this, delivery);
    let envelope: Envelope;
    try {
      envelope = new Envelope(bytes, bytes.length < sizeBytes);
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      const refusal = new Refusal("malformed", `the message is malformed: ${error.message}`);
      transaction?.doom(refusal);
      this.producer.turnAway(refusal, receipt);
      return;
    }
    if (state?.kind === "transactional-state" && transaction === undefined) {
      this.producer.turnAway(UNKNOWN_TRANSACTION, receipt, envelope);
      return;
    }
    this.producer.send(envelope, sizeBytes, receipt, transaction);
    this.#window.holdBackIfFull();
  }

  onDetach(ending: Ending): void {
    this.#traffic.producers.delete(this.#window);
    this.#window.close();
    this.producer.close();
    this.#onEnded(ending);
  }

  settle(delivery: IncomingDelivery, outcome: Outcome): void {
    const { state } = delivery;
    // AMQP 1.0 §4.4.1: within a transaction an outcome is only provisional.
    this.#link.settle(delivery, state?.kind === "transactional-state" ? { ...state, outcome } : outcome);
    this.#window.onAnswered(delivery.bytes.length);
    if (this.#traffic.stage === Stage.sends) this.#traffic.changed();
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

import { textOf } from "../../amqp/codec/values.ts";
import type { Ending } from "../../amqp/ending.ts";
import { describeError, type Outcome, RELEASED } from "../../amqp/frames/outcomes.ts";
import { type Attach, SenderSettleMode } from "../../amqp/frames/performatives.ts";
import type { Sender, SenderHandler } from "../../amqp/link/sender.ts";
import { Annotation } from "../../amqp/message/conventions.ts";
import type { Consumer, Eviction, Recipient } from "../../engine/queue/consumer.ts";
import type { Delivery } from "../../engine/queue/delivery.ts";
import { EVICTIONS } from "./conditions.ts";

/** A link on which a client receives: the recipient of one consumer. */
export class ConsumerLink implements SenderHandler, Recipient {
  consumer: Consumer | undefined;
  readonly #link: Sender;
  readonly #presettled: boolean;
  readonly #defaultOutcome: Outcome;
  readonly #onEnded: (ending: Ending) => void;

  constructor(link: Sender, remote: Attach, onEnded: (ending: Ending) => void) {
    this.#link = link;
    this.#presettled = remote.sndSettleMode === SenderSettleMode.settled;
    this.#defaultOutcome = remote.source?.defaultOutcome ?? RELEASED;
    this.#onEnded = onEnded;
  }

  get ready(): boolean {
    return this.#link.ready;
  }

  deliver(message: Buffer, delivery: Delivery): void {
    if (this.#presettled) {
      this.#link.send(message);
      delivery.accept();
    } else {
      this.#link.send(message, { onOutcome: (outcome) => settle(delivery, outcome ?? this.#defaultOutcome) });
    }
  }

  caughtUp(): void {
    this.#link.caughtUp();
  }

  evict(reason: Eviction): void {
    this.#link.close(EVICTIONS[reason]);
  }

  onReady(): void {
    this.consumer?.pull();
  }

  onDetach(ending: Ending): void {
    this.consumer?.close(ending.error ? "lost" : "cleanly");
    this.#onEnded(ending);
  }
}

// AMQP 1.0 §3.4
function settle(delivery: Delivery, outcome: Outcome): void {
  switch (outcome.kind) {
    case "accepted":
      delivery.accept();
      break;
    case "released":
      delivery.release();
      break;
    case "rejected":
      delivery.reject(`a consumer rejected it${outcome.error ? `: ${describeError(outcome.error)}` : ""}`);
      break;
    case "modified": {
      const { deliveryFailed, undeliverableHere, messageAnnotations } = outcome;
      if (undeliverableHere) delivery.refuseHere();
      if (messageAnnotations?.size) delivery.annotate(messageAnnotations);
      if (deliveryFailed) delivery.fail(textOf(messageAnnotations?.get(Annotation.detail)) ?? "the consumer said so");
      else delivery.release();
    }
  }
}

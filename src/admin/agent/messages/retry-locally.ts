import { textOf } from "../../../amqp/codec/values.ts";
import { Annotation, DEAD_LETTER_ANNOTATIONS } from "../../../amqp/message/conventions.ts";
import type { Envelope } from "../../../amqp/message/envelope.ts";
import { quote, shorten } from "../../../base/text.ts";
import {
  type Delivery,
  type DeliveryTarget,
  type Engine,
  isSystemAddress,
  isTemporaryAddress,
  nameProblem,
  type OutgoingMessage,
  ownExpiry,
  Refusal,
  restrictedFor,
  UNDELIVERED,
  withoutSpentDelay,
} from "../../../engine/index.ts";
import { Principal } from "../principal.ts";
import { selectorOfId } from "./id-selector.ts";

export interface Retried {
  readonly retried: number;
  readonly failed: readonly { readonly messageId: string | null; readonly error: string }[];
}

/** This many messages share a commit, after which the event loop runs other work. */
const BATCH = 100;
const MAX_LISTED_FAILURES = 1000;

/** Retries what this engine's point of `$sys.undelivered` holds now. Messages that are dead-lettered meanwhile stay. */
export async function retryLocally(
  engine: Engine,
  principal: Principal,
  messageId: string | undefined,
  isStopped: () => boolean,
): Promise<Retried> {
  const { management, clock } = engine;
  const failed: Retried["failed"][number][] = [];
  let retried = 0;
  const collector = new BatchCollector();
  const byId = messageId === undefined ? undefined : selectorOfId(messageId);
  const consumer = management.consumeDeadLetters(collector, restrictedFor(principal, "admin", UNDELIVERED, byId));
  if (consumer === undefined) return { retried, failed };

  for (let isFull = true; isFull && !isStopped(); ) {
    const batch = await collector.fill(() => consumer.pull());
    const refusals = await Promise.all(batch.map((delivery) => retryOne(engine, principal, delivery)));
    for (const [at, refusal] of refusals.entries()) {
      const id = batch[at]?.messageId;
      if (refusal === undefined) retried++;
      else if (failed.length < MAX_LISTED_FAILURES)
        failed.push({ messageId: id === undefined ? null : shorten(id), error: refusal.detail });
    }
    isFull = batch.length === BATCH;
    await new Promise<void>((resolve) => clock.after(0, resolve));
  }
  // Closing returns the messages that could not be sent, in their order.
  if (!isStopped()) consumer.close("cleanly");
  return { retried, failed };
}

/** Collects deliveries, one batch at a time. */
class BatchCollector implements DeliveryTarget {
  #batch: Delivery[] = [];
  #onFilled: ((batch: Delivery[]) => void) | undefined;

  get ready(): boolean {
    return this.#onFilled !== undefined;
  }

  fill(pull: () => void): Promise<Delivery[]> {
    return new Promise((resolve) => {
      this.#batch = [];
      this.#onFilled = resolve;
      pull();
    });
  }

  deliver(_: OutgoingMessage, delivery: Delivery | undefined): void {
    if (delivery && this.#batch.push(delivery) === BATCH) this.caughtUp();
  }

  caughtUp(): void {
    this.#onFilled?.(this.#batch);
    this.#onFilled = undefined;
  }

  evict(): void {
    this.caughtUp();
  }
}

/** Sends a dead letter to its origin and removes it, in one transaction. */
async function retryOne(engine: Engine, principal: Principal, delivery: Delivery): Promise<Refusal | undefined> {
  const dead = withoutSpentDelay(delivery.message.envelope);
  const origin = originOf(engine, principal, dead);
  if (origin instanceof Refusal) return origin;
  // The message keeps its sender's reply-to and user id, which the operator may have no right to name.
  const clientContext = engine.connect(new Principal(principal.user));
  const producer = clientContext.produce(origin);
  if (producer instanceof Refusal) return producer;
  const envelope = dead.withAnnotations(
    new Map([...dead.annotations()].filter(([name]) => !DEAD_LETTER_ANNOTATIONS.includes(name))).set(
      Annotation.retried,
      true,
    ),
  );
  const transaction = clientContext.beginTransaction();
  let refusal: Refusal | undefined;
  const refuse = (given: Refusal): void => {
    refusal = given;
  };
  producer.send(envelope, envelope.sizeBytes, { sender: producer, confirm(): void {}, refuse }, transaction);
  producer.close();
  if (refusal !== undefined) return refusal;
  // A failed commit puts the message back, and this retry must not take it again.
  delivery.refuseHere();
  transaction.acknowledge(delivery);
  return new Promise((resolve) => transaction.commit(resolve));
}

function originOf(
  { management, addresses, clock }: Engine,
  principal: Principal,
  envelope: Envelope,
): string | Refusal {
  const origin = textOf(envelope.annotation(Annotation.origin));
  if (origin === undefined) return new Refusal("invalid-address", "it does not say where it came from");
  // A message that was refused on arrival has a user id that was never checked.
  const isUnchecked = textOf(envelope.annotation(Annotation.reason)) === "not-allowed";
  const refusal = isUnchecked ? management.checkUserId(principal, envelope) : undefined;
  if (refusal !== undefined) return refusal;
  if (isSystemAddress(origin) || management.isTopic(origin)) {
    return new Refusal("not-allowed", `it came from ${quote(origin)}, and only a queue's messages can be sent back`);
  }
  if (isTemporaryAddress(origin) && addresses.homeOf(origin) !== undefined) {
    return new Refusal("not-allowed", "it came from another engine's temporary queue, which may have ended");
  }
  if ((ownExpiry(envelope, clock.now(), clock) ?? Infinity) <= clock.now()) {
    return new Refusal("not-allowed", "its expiry time has passed, so its queue would drop it");
  }
  // Use the exact point that it came from, since a reply for a local-scope queue belongs on no other.
  const isPoint = nameProblem(origin) === undefined && management.holdsPointOf(origin);
  return isPoint ? addresses.qualified(origin) : origin;
}

import { topicNameOf } from "../../amqp/message/conventions.ts";
import { bareName } from "../../engine/addresses.ts";
import { OUTBOX_PREFIX, TEMPORARY_PREFIX, UNDELIVERED } from "../../engine/names.ts";
import type { Sighting } from "./testimony.ts";
import { addressOf, outboxHomeOf } from "./testimony.ts";

export interface Placed extends Sighting {
  readonly engine: string;
}

const SUBSCRIPTION = /^\$sys\.(durable|shared|subscriber)\./;

/** One message's steps on all engines. */
export class Journey {
  /** By engine and then in order, since two engines' clocks may differ. */
  readonly steps: readonly Placed[];

  constructor(steps: readonly Placed[]) {
    this.steps = steps;
  }

  /** Where a client sent it or, if that is no longer known or it was refused, the earliest that is. */
  get first(): Placed {
    return this.steps.find(isSend) ?? (this.steps.toSorted((a, b) => a.atMs - b.atMs)[0] as Placed);
  }

  /** The delivery that its consumer has kept, if there is one. */
  get taken(): Placed | undefined {
    return [...this.#ends, ...this.#copies].find(({ kind }) => kind === "delivered" || kind === "acknowledged");
  }

  /** Of a message on a topic, the copies that are still in their subscriptions' queues. */
  get waitingCopies(): Placed[] {
    return this.#copies.filter(
      ({ kind, queue }) => (kind === "queued" || kind === "returned") && !queue.startsWith(OUTBOX_PREFIX),
    );
  }

  /** The address as its sender meant it. */
  get address(): string {
    const { first } = this;
    return first.kind === "queued" ? (first.detail ?? first.queue) : addressOf(first);
  }

  /** Its latest step in each subscription, on each engine. */
  get #copies(): Placed[] {
    const copies = this.steps.filter((step) => SUBSCRIPTION.test(addressOf(step)));
    return [...new Map(copies.map((step) => [`${step.engine} ${bareName(addressOf(step))}`, step])).values()];
  }

  get dropped(): Placed | undefined {
    return this.#ends.find(({ kind }) => kind === "dropped");
  }

  /** Where it is now, if it has reached no end. */
  get waiting(): Placed | undefined {
    const waiting = this.#ends.filter(({ kind }) => kind === "queued" || kind === "returned");
    return waiting.find(({ queue }) => !queue.startsWith(OUTBOX_PREFIX)) ?? waiting[0];
  }

  get last(): Placed {
    return this.steps.toSorted((a, b) => a.atMs - b.atMs).at(-1) as Placed;
  }

  /** Its latest step on each engine. What becomes of it in `$sys.undelivered` changes nothing. */
  get #ends(): Placed[] {
    const isSetAside = (step: Placed | undefined): boolean =>
      step !== undefined && addressOf(step).includes(UNDELIVERED);
    const counted = this.steps.filter(
      (step, at, all) => !isSetAside(step) && !(step.kind === "forwarded" && isSetAside(all[at - 1])),
    );
    const ends = [...new Map(counted.map((step) => [step.engine, step])).values()];
    // One that was sent again from there has left its drop behind.
    const resentAtMs = Math.max(...counted.filter(isSend).map(({ atMs }) => atMs));
    return ends.filter(
      ({ kind, atMs }) => kind !== "dropped" || counted.filter(isSend).length < 2 || atMs >= resentAtMs,
    );
  }
}

function isSend({ kind, who }: Sighting): boolean {
  return kind === "queued" && who !== undefined;
}

/** The address of a step's queue, in the form that means the same on every engine. */
export function placeOf(step: Placed): string {
  const address = addressOf(step);
  const needsEngine =
    !address.includes("@") && !address.startsWith(TEMPORARY_PREFIX) && topicNameOf(address) === undefined;
  const engine = step.queue.startsWith(OUTBOX_PREFIX) ? outboxHomeOf(step.queue) : step.engine;
  return needsEngine ? `${address}@${engine}` : address;
}

import { topicNameOf } from "../../amqp/message/conventions.ts";
import { bareName } from "../../engine/addresses.ts";
import { OUTBOX_PREFIX, TEMPORARY_PREFIX, UNDELIVERED } from "../../engine/names.ts";
import type { ConsumerState, Query, Sighting, Testimony } from "./testimony.ts";
import { addressOf, outboxHomeOf } from "./testimony.ts";

export interface Placed extends Sighting {
  readonly engine: string;
}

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
    return this.#ends.find(({ kind }) => kind === "delivered" || kind === "acknowledged");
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

/** The messages of one conversation, picked out of what the engines have said. */
export class Story {
  readonly testimonies: readonly Testimony[];
  /** Undefined if nothing is known. It is the message that was asked for, if that is part of no conversation. */
  readonly request: Journey | undefined;
  readonly replies: readonly Journey[];

  constructor(id: string, testimonies: readonly Testimony[]) {
    const journeys = journeysIn(testimonies);
    const byAge = journeys.toSorted((a, b) => a.first.atMs - b.first.atMs);
    const asking = byAge.filter(({ first }) => first.replyTo !== undefined);
    // A retry may have the same correlation id, and a reply may name a reply-to of its own.
    const requests = asking.filter(
      ({ first }) =>
        !asking.some((other) => quotes(first, other.first) && other.first.correlationId !== first.correlationId),
    );
    const request = requests.find(({ first }) => first.messageId === id) ?? requests.at(-1) ?? byAge[0];
    const strays = testimonies.flatMap(({ strays }) => strays.map(keyOf));
    const others = byAge.filter((journey) => journey !== request && !requests.includes(journey));
    const quoting = others.filter(({ first }) => request && quotes(first, request.first));
    this.testimonies = testimonies;
    this.request = request;
    this.replies = quoting.length > 0 ? quoting : others.filter(({ first }) => strays.includes(keyOf(first)));
  }

  /** What else to ask the engines, now that this much is known. */
  followUp(id: string): Query {
    const { request, replies, testimonies } = this;
    const hasReply = replies.some(({ first }) => request && quotes(first, request.first));
    const strays = hasReply ? [] : testimonies.flatMap(({ strays }) => strays);
    const known = [...(request ? [request.first] : []), ...strays];
    const places = [request, ...replies].flatMap((journey) =>
      journey ? [addressOf(journey.last), journey.first.replyTo] : [],
    );
    return {
      ids: distinct([id, ...known.flatMap(({ messageId, correlationId }) => [messageId, correlationId])]),
      anonymousIn: distinct(
        strays.map((stray) => (keyOf(stray) === ANONYMOUS ? bareName(addressOf(stray)) : undefined)),
      ),
      queues: distinct(places.map((place) => place && bareName(place))),
    };
  }

  testimonyOf(engine: string): Testimony | undefined {
    return this.testimonies.find((each) => each.engine === engine);
  }

  consumersAt({ engine, queue }: Placed): readonly ConsumerState[] {
    return this.testimonyOf(engine)?.queues.find(({ name }) => name === queue)?.consumers ?? [];
  }
}

const ANONYMOUS = "reply ";

function journeysIn(testimonies: readonly Testimony[]): Journey[] {
  const byKey = new Map<string, Placed[]>();
  for (const { engine, steps } of testimonies) {
    for (const step of steps) byKey.set(keyOf(step), [...(byKey.get(keyOf(step)) ?? []), { ...step, engine }]);
  }
  return Array.from(byKey.values(), (steps) => new Journey(steps));
}

/** A message needs no id of its own, and may even have the same one as its request. */
function keyOf({ messageId, correlationId, replyTo }: Sighting): string {
  return `${replyTo === undefined ? "reply" : "request"} ${messageId ?? correlationId ?? ""}`;
}

export function quotes({ correlationId }: Sighting, request: Sighting): boolean {
  return (
    correlationId !== undefined && (correlationId === request.messageId || correlationId === request.correlationId)
  );
}

function isSend({ kind, who }: Sighting): boolean {
  return kind === "queued" && who !== undefined;
}

function distinct(texts: readonly (string | undefined)[]): string[] {
  return [...new Set(texts.filter((each) => each !== undefined))].sort();
}

/** The address of a step's queue, in the form that means the same on every engine. */
export function placeOf(step: Placed): string {
  const address = addressOf(step);
  const needsEngine =
    !address.includes("@") && !address.startsWith(TEMPORARY_PREFIX) && topicNameOf(address) === undefined;
  const engine = step.queue.startsWith(OUTBOX_PREFIX) ? outboxHomeOf(step.queue) : step.engine;
  return needsEngine ? `${address}@${engine}` : address;
}

import { bareName } from "../../engine/addresses.ts";
import type { Placed } from "./journey.ts";
import { Journey } from "./journey.ts";
import type { ConsumerState, Query, Testimony } from "./testimony.ts";
import { addressOf, keyOf, quotes } from "./testimony.ts";

/** The messages of one conversation, picked out of what the engines have said. */
export class Story {
  readonly testimonies: readonly Testimony[];
  /** Undefined if nothing is known. It is the message that was asked for, if that is part of no conversation. */
  readonly request: Journey | undefined;
  readonly replies: readonly Journey[] = [];

  /** `sees` says which addresses the one who asks may be told of. */
  constructor(id: string, testimonies: readonly Testimony[], sees: (address: string) => boolean) {
    const journeys = journeysIn(testimonies).sort((a, b) => a.first.atMs - b.first.atMs);
    const asking = journeys.filter(({ first }) => first.replyTo !== undefined);
    // A reply may name a reply-to of its own, and a retry may have the same correlation id.
    const requests = asking.filter(
      (journey) => !asking.some((other) => quotes(journey.first, other.first) && goesToReplyQueueOf(journey, other)),
    );
    const named = journeys.find(({ first }) => first.messageId === id);
    const asked =
      requests.findLast((each) => each === named || (named && answers(named, each, requests))) ??
      requests.at(-1) ??
      journeys[0];
    const request = asked && sees(asked.address) ? asked : undefined;
    this.testimonies = testimonies;
    this.request = request;
    if (request === undefined) return;

    const others = journeys.filter(
      (each) =>
        each !== request && !requests.includes(each) && (goesToReplyQueueOf(each, request) || sees(each.address)),
    );
    const quoting = others.filter((each) => answers(each, request, requests));
    const strays = request.taken ? testimonies.flatMap(({ strays }) => strays.map(keyOf)) : [];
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

function goesToReplyQueueOf(journey: Journey, { first }: Journey): boolean {
  return (
    first.replyTo !== undefined && journey.first !== first && bareName(journey.address) === bareName(first.replyTo)
  );
}

/** Where several requests have one correlation id, a reply must follow this one's delivery, and go to its queue. */
function answers(reply: Journey, request: Journey, requests: readonly Journey[]): boolean {
  const { first } = reply;
  if (!quotes(first, request.first)) return false;
  if (requests.filter((each) => quotes(first, each.first)).length < 2) return true;
  const deliveredAtMs = ({ steps }: Journey): number =>
    steps.findLast(({ kind, engine, atMs }) => kind === "delivered" && engine === first.engine && atMs <= first.atMs)
      ?.atMs ?? -1;
  const candidates = requests.filter((each) => quotes(first, each.first) && goesToReplyQueueOf(reply, each));
  const latestMs = Math.max(...candidates.map(deliveredAtMs));
  return candidates.includes(request) && latestMs >= 0 && deliveredAtMs(request) === latestMs;
}

function journeysIn(testimonies: readonly Testimony[]): Journey[] {
  const byKey = new Map<string, Placed[]>();
  for (const { engine, steps } of testimonies) {
    for (const step of steps) byKey.set(keyOf(step), [...(byKey.get(keyOf(step)) ?? []), { ...step, engine }]);
  }
  return Array.from(byKey.values(), (steps) => new Journey(steps));
}

function distinct(texts: readonly (string | undefined)[]): string[] {
  return [...new Set(texts.filter((each) => each !== undefined))].sort();
}

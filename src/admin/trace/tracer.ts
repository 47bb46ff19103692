import type { Engine } from "../../engine/engine.ts";
import { borrowedAddress, OUTBOX_PREFIX } from "../../engine/names.ts";
import { quote } from "../../engine/refusal.ts";
import type { Peers } from "../../peers/peers.ts";
import { verdictOn } from "./diagnosis.ts";
import type { Placed } from "./journey.ts";
import { type Journey, placeOf } from "./journey.ts";
import { Story } from "./story.ts";
import type { Query, Sighting, Testimony } from "./testimony.ts";
import { offerTestimony, outboxHomeOf, TESTIFY, testimony } from "./testimony.ts";
import type { Verdict } from "./verdict.ts";

export interface TraceStep {
  readonly time: string;
  readonly engine: string;
  readonly message: "request" | "reply";
  readonly kind: Sighting["kind"];
  readonly address: string;
  /** The step in words. */
  readonly text: string;
}

export interface Trace {
  readonly id: string;
  readonly verdict: Verdict;
  /** The ids and addresses of the request, if it is known. */
  readonly request:
    | {
        readonly address: string;
        readonly messageId?: string | undefined;
        readonly correlationId?: string | undefined;
        readonly replyTo?: string | undefined;
      }
    | undefined;
  readonly steps: readonly TraceStep[];
  /** The engines that could not be asked. */
  readonly silent: readonly string[];
}

/** Each round may turn up an id or a queue that the engines have not been asked about. */
const MAX_ROUNDS = 4;

/** Puts a conversation together from what every engine in reach remembers, within the cluster and across routes. */
export class Tracer {
  readonly #self: string;
  readonly #peers: Peers;

  constructor(engine: Engine, peers: Peers) {
    this.#self = engine.settings.name;
    this.#peers = peers;
    offerTestimony(engine, peers);
  }

  /** To one who may not see the request's address, it is as unknown as any other id. */
  async trace(id: string, sees: (address: string) => boolean): Promise<Trace> {
    let asked: Query = { ids: [id], anonymousIn: [], queues: [] };
    let engines = [this.#self, ...[...this.#peers.reach()].flatMap(([name, isInReach]) => (isInReach ? name : []))];
    let story: Story;
    for (let round = 1; ; round++) {
      story = new Story(id, await this.#hear(engines, asked), sees);
      engines = story.testimonies.map(({ engine }) => engine);
      const next = story.followUp(id);
      if (round === MAX_ROUNDS || JSON.stringify(next) === JSON.stringify(asked)) break;
      asked = next;
    }
    const { messageId, correlationId, replyTo } = story.request?.first ?? {};
    return {
      id,
      verdict: verdictOn(story),
      request: story.request && { address: story.request.address, messageId, correlationId, replyTo },
      steps: timelineOf(story),
      silent: [...this.#peers.reach().keys()].filter((name) => !engines.includes(name)),
    };
  }

  async #hear(engines: readonly string[], asked: Query): Promise<Testimony[]> {
    const ask = (engine: string): Promise<unknown> =>
      new Promise((resolve) => this.#peers.questions.ask(engine, TESTIFY, asked, resolve));
    const answers = await Promise.all(engines.map(ask));
    return answers.flatMap((answer, at) => (testimony(answer) && answer.engine === engines[at] ? answer : []));
  }
}

function timelineOf({ request, replies }: Story): TraceStep[] {
  const of = (journey: Journey, message: TraceStep["message"]): (Placed & Pick<TraceStep, "message">)[] =>
    inOrder(journey).map((step) => ({ ...step, message }));
  const steps = [...(request ? of(request, "request") : []), ...replies.flatMap((reply) => of(reply, "reply"))];
  return steps.map((step) => {
    const { atMs, engine, message, kind } = step;
    return { time: new Date(atMs).toISOString(), engine, message, kind, address: placeOf(step), text: describe(step) };
  });
}

/** Follows the message from engine to engine, which needs no two clocks to agree. */
function inOrder({ steps, first }: Journey): Placed[] {
  const left = [...steps];
  const ordered: Placed[] = [];
  for (let engine = first.engine; left.length > 0; ) {
    const [step] = left.splice(
      Math.max(
        0,
        left.findIndex((each) => each.engine === engine),
      ),
      1,
    ) as [Placed];
    ordered.push(step);
    engine = step.kind === "forwarded" ? (step.who as string) : step.engine;
  }
  return ordered;
}

function describe(step: Placed): string {
  const { kind, who, queue, detail, replyTo } = step;
  const client = `client ${quote(who ?? "")}`;
  switch (kind) {
    case "uncommitted":
      return `sent by ${client} to ${placeOf(step)}, in a transaction`;
    case "queued": {
      const outbox = queue.startsWith(OUTBOX_PREFIX) ? `the outbox for ${outboxHomeOf(queue)}` : undefined;
      if (who !== undefined)
        return `sent by ${client} to ${placeOf(step)}${replyTo ? `, reply-to ${replyTo}` : ""}${outbox ? `; entered ${outbox}` : ""}`;
      return outbox
        ? `entered ${outbox}`
        : borrowedAddress(queue)
          ? `borrowed from ${placeOf(step)}`
          : `entered ${placeOf(step)}`;
    }
    case "forwarded":
      return `handed to engine ${who}`;
    case "delivered":
      return `delivered to ${client}`;
    case "acknowledged":
      return `acknowledged by ${client}`;
    case "returned":
      return `given back by ${client}${detail ? `: ${detail}` : ""}`;
    case "dropped":
      return `dropped: ${detail}`;
  }
}

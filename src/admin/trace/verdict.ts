import { formatDuration } from "../../base/units.ts";
import { bareName } from "../../engine/addresses.ts";
import { OUTBOX_PREFIX, TEMPORARY_PREFIX, UNDELIVERED } from "../../engine/names.ts";
import { quote } from "../../engine/refusal.ts";
import type { Placed } from "./story.ts";
import { type Journey, placeOf, type Story } from "./story.ts";
import type { ConsumerState } from "./testimony.ts";
import { addressOf, outboxHomeOf } from "./testimony.ts";

export const VERDICTS = [
  "answered",
  "consumed",
  "no-responder",
  "no-credit",
  "taken-not-answered",
  "request-expired",
  "request-dead-lettered",
  "request-refused",
  "request-discarded",
  "reply-expired",
  "reply-dead-lettered",
  "reply-refused",
  "reply-discarded",
  "engine-down",
  "wrong-point",
  "no-matching-selector",
  "reply-queue-gone",
  "reply-waiting",
  "under-way",
  "unknown",
] as const;

export interface Verdict {
  readonly code: (typeof VERDICTS)[number];
  /** What happened, in plain words. */
  readonly summary: string;
  /** Undefined where there is nothing to do. */
  readonly cure: string | undefined;
}

const verdict = (code: Verdict["code"], summary: string, cure?: string): Verdict => ({ code, summary, cure });

export function verdictOn(story: Story): Verdict {
  const { request, replies } = story;
  if (request === undefined) return unknown(story);
  // What a requestor is sent in place of a reply, to tell it of a failure, comes from no client.
  const real = replies.filter(
    (reply) => reply.first.who !== undefined || reply.steps.every(({ kind }) => kind === "dropped") || !request.dropped,
  );
  const answer = real.find(({ taken }) => taken);
  if (answer) return answered(request, answer);
  const reply = real.at(-1);
  return reply ? onReply(request, reply, story) : onRequest(request, story);
}

function unknown({ testimonies }: Story): Verdict {
  const since = new Date(Math.max(...testimonies.map(({ sinceMs }) => sinceMs))).toISOString();
  return verdict(
    "unknown",
    `No engine has a record of this id. Their records are complete only since ${since}, so it may be older than what they keep.`,
    "Check the id: a JMS message id starts with ID:. To keep more, raise traceSteps.",
  );
}

function answered(request: Journey, reply: Journey): Verdict {
  const { who, atMs, engine } = reply.taken as Placed;
  const took =
    engine === request.first.engine ? ` after ${formatDuration(Math.max(0, atMs - request.first.atMs))}` : "";
  const summary = `The reply reached ${client(who)} on engine ${engine}${took}.`;
  const { correlationId } = reply.first;
  const isQuoted =
    correlationId !== undefined && [request.first.messageId, request.first.correlationId].includes(correlationId);
  if (!isQuoted)
    return verdict(
      "answered",
      `${summary} It quotes neither id of the request.`,
      `If the requestor passed it over: ${QUOTE}`,
    );
  if (request.first.who === undefined || who === request.first.who) return verdict("answered", summary);
  const cure =
    "If that is not the requestor, it took another's reply: give each consumer of a shared reply queue a selector.";
  return verdict("answered", `${summary} The request came from ${client(request.first.who)}.`, cure);
}

const QUOTE =
  "have the responder set the reply's correlation id to the request's correlation id, or else its message id.";

function onRequest(request: Journey, story: Story): Verdict {
  const { taken, dropped, waiting, first } = request;
  if (taken && first.replyTo === undefined) {
    return verdict(
      "consumed",
      `${client(taken.who)} took it from ${placeOf(taken)}. It names no reply-to, and no reply that quotes it is known.`,
    );
  }
  if (taken) {
    const isDone = taken.kind === "acknowledged";
    return verdict(
      "taken-not-answered",
      `The request was taken from ${placeOf(taken)} by ${client(taken.who)} on engine ${taken.engine}, which ${isDone ? "acknowledged it without sending a reply" : "still holds it"}.`,
      isDone
        ? `Look in that responder's log. It must send its reply to ${first.replyTo}.`
        : "Look at that responder: it is slow or stuck, or has fetched more than it can work on. A smaller prefetch lets others take the rest.",
    );
  }
  if (dropped) return onDrop("request", dropped, story);
  if (waiting === undefined || waiting.queue.startsWith(OUTBOX_PREFIX)) return onTheWay("request", request, story);

  const consumers = story.consumersAt(waiting);
  const place = placeOf(waiting);
  if (consumers.length === 0)
    return verdict(
      "no-responder",
      `The request waits in ${place}, which has no consumer.`,
      cureForNoResponder(waiting, story),
    );
  if (consumers.some(({ hasCredit }) => hasCredit)) {
    return verdict(
      "no-responder",
      `The request waits in ${place}, and none of its consumers wants it now${selectorsOf(consumers)}.`,
      "Check the consumers' selectors, and whether it has a delivery delay or belongs to a message group whose consumer is busy.",
    );
  }
  return verdict(
    "no-credit",
    `The request waits in ${place}, whose ${consumers.length === 1 ? "consumer has" : `${consumers.length} consumers have`} no credit${namesOf(consumers)}.`,
    "The responder is busy, or has stopped asking for messages. Raise its concurrency or prefetch, or start another.",
  );
}

function onReply(request: Journey, reply: Journey, story: Story): Verdict {
  const { dropped, waiting, first } = reply;
  if (dropped) return onDrop("reply", dropped, story);
  if (waiting === undefined || waiting.queue.startsWith(OUTBOX_PREFIX)) return onTheWay("reply", reply, story);

  const [place, consumers] = [placeOf(waiting), story.consumersAt(waiting)];
  const { engine, replyTo, messageId, correlationId } = request.first;
  const read = story.testimonyOf(engine)?.readable.find((each) => each.replyTo === replyTo)?.points;
  if (consumers.length === 0 && read !== undefined && !read.includes(place) && !place.startsWith(TEMPORARY_PREFIX)) {
    return verdict(
      "wrong-point",
      `The reply waits in ${place}, and the requestor on engine ${engine} reads ${read.join(" and ")}.`,
      `Collect it from ${place}. To prevent it, have the responder answer to the request's reply-to, and give that queue scope: local or gather: true, or use a temporary queue.`,
    );
  }
  const isQuoted = first.correlationId !== undefined && [messageId, correlationId].includes(first.correlationId);
  if (
    consumers.some(({ hasCredit, selector }) => hasCredit && selector !== undefined) ||
    (!isQuoted && consumers.length === 0)
  ) {
    const has =
      first.correlationId === undefined ? "no correlation id" : `the correlation id ${quote(first.correlationId)}`;
    return verdict(
      "no-matching-selector",
      `The reply waits in ${place} with ${has}, which matches no waiting selector${selectorsOf(consumers)}.`,
      `Make the two sides agree on which id is quoted: ${QUOTE}`,
    );
  }
  return consumers.length === 0
    ? verdict(
        "reply-waiting",
        `The reply waits in ${place}, which nobody is reading.`,
        "The requestor has given up or lost its connection. It gets the reply if it reads that queue again.",
      )
    : verdict(
        "reply-waiting",
        `The reply waits in ${place}, whose consumers have no credit${namesOf(consumers)}.`,
        "Have the requestor ask for messages: in JMS, call Connection.start() and receive().",
      );
}

function onTheWay(what: "request" | "reply", journey: Journey, story: Story): Verdict {
  const step = journey.waiting ?? journey.last;
  const home = journey.waiting ? outboxHomeOf(step.queue) : (step.who as string);
  if (!story.testimonyOf(step.engine)?.outOfReach.includes(home)) {
    const where = journey.waiting
      ? `is in the outbox of engine ${step.engine}, on its way to ${home}`
      : `went to engine ${home}, which has no record of it`;
    const cure = journey.waiting
      ? "If it stays there, its queue on that engine is full, or that engine cannot store it."
      : "That engine may have restarted since. Browse the queue there.";
    return verdict("under-way", `The ${what} ${where}.`, cure);
  }
  const where = journey.waiting ? `waits in an outbox of engine ${step.engine} for` : "was last seen going to";
  return verdict(
    "engine-down",
    `The ${what} ${where} engine ${home}, which is down or out of reach.`,
    `Start engine ${home}, or mend the route to it; homeward status says why it is down.`,
  );
}

function onDrop(what: "request" | "reply", step: Placed, story: Story): Verdict {
  const [place, reason] = [placeOf(step), step.detail];
  const isTemporary = place.startsWith(TEMPORARY_PREFIX);
  if (what === "reply" && isTemporary && (reason === "not-found" || reason === "queue-deleted")) {
    return verdict(
      "reply-queue-gone",
      `The reply was for the temporary queue ${place}, which is gone: its owner deleted it, closed its connection or stayed away for longer than replyGrace.`,
      "Have the requestor wait longer, or use a named reply queue, which outlasts it.",
    );
  }
  switch (reason) {
    case "expired": {
      const isUnread = story
        .testimonyOf(step.engine)
        ?.queues.some(({ name, consumers }) => name === step.queue && consumers.length === 0);
      const cure =
        what === "request" && isUnread
          ? cureForNoResponder(step, story)
          : `Give the ${what} a longer lifetime, or find out why its consumer is behind.`;
      const where = step.queue.startsWith(OUTBOX_PREFIX)
        ? `on its way to engine ${outboxHomeOf(step.queue)}`
        : `in ${place}${isUnread ? ", which has no consumer" : ""}`;
      return verdict(`${what}-expired`, `The ${what} expired ${where}.`, cure);
    }
    case "rejected":
    case "max-deliveries":
      return verdict(
        `${what}-dead-lettered`,
        `The ${what} was moved from ${place} to ${UNDELIVERED}, because ${reason === "rejected" ? "a consumer rejected it" : "too many of its deliveries failed"}.`,
        `Browse ${UNDELIVERED} for the cause, mend the consumer, and retry it from the console.`,
      );
    case "no-responder":
    case "no-subscriber":
      return verdict(
        "no-responder",
        `The ${what} was turned away from ${place}, which had no consumer.`,
        cureForNoResponder(step, story),
      );
    case "queue-full":
      return verdict(
        `${what}-refused`,
        `The ${what} was refused, because ${place} was full.`,
        "Raise the queue's maxMessages or maxBytes, or add consumers.",
      );
    case "discarded":
    case "purged":
    case "queue-deleted":
    case "withdrawn":
    case "engine-lost":
      return verdict(
        `${what}-discarded`,
        `The ${what} was dropped from ${place}: ${DISCARDS[reason]}.`,
        "Send it again.",
      );
    default:
      return verdict(
        `${what}-refused`,
        `The ${what} was refused at ${place}: ${reason}.`,
        REFUSALS[reason ?? ""] ?? "Its sender was told why.",
      );
  }
}

const DISCARDS = {
  discarded: "the queue was full, and made room for a newer message",
  purged: "the queue was purged",
  "queue-deleted": "the queue was deleted",
  withdrawn: "its sender left while it waited for room",
  "engine-lost": "it was not persistent, and the engine that it was going to restarted",
};

const REFUSALS: Readonly<Record<string, string>> = {
  "not-allowed": "Give its sender the permission or, across a route, make the queue global.",
  "not-found": "Check the address, and declare the queue if autoCreate is off.",
  "too-large": "Send less, or raise maxMessageSize.",
  "not-stored": "The store could not write it; /healthz says why.",
};

function cureForNoResponder(step: Placed, { testimonies }: Story): string {
  const name = bareName(addressOf(step));
  const served = testimonies.filter(
    ({ engine, queues }) =>
      engine !== step.engine && queues.some((queue) => queue.name === name && queue.consumers.length > 0),
  );
  if (served.length === 0) return `Start a responder on ${name}, or check that it spells the name the same way.`;
  return `There are consumers on ${served.map(({ engine }) => `${name}@${engine}`).join(" and ")}. Send it there, or let them gather from this point.`;
}

function client(clientId: string | undefined): string {
  return `client ${quote(clientId ?? "")}`;
}

function namesOf(consumers: readonly ConsumerState[]): string {
  const names = consumers.flatMap(({ clientId }) => (clientId === undefined ? [] : quote(clientId)));
  return names.length > 0 ? ` (${names.slice(0, 5).join(", ")})` : "";
}

function selectorsOf(consumers: readonly ConsumerState[]): string {
  const selectors = consumers.flatMap(({ selector }) => selector ?? []);
  return selectors.length > 0 ? ` (${selectors.slice(0, 5).join("; ")})` : "";
}

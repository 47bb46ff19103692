import { formatDuration } from "../../base/units.ts";
import { OUTBOX_PREFIX, TEMPORARY_PREFIX } from "../../engine/names.ts";
import { quote } from "../../engine/refusal.ts";
import { cureForNoResponder, onDrop } from "./drop-verdicts.ts";
import type { Placed } from "./journey.ts";
import { type Journey, placeOf } from "./journey.ts";
import type { Story } from "./story.ts";
import type { ConsumerState } from "./testimony.ts";
import { outboxHomeOf, quotes } from "./testimony.ts";
import type { Verdict } from "./verdict.ts";
import { verdict } from "./verdict.ts";

export function verdictOn(story: Story): Verdict {
  const { request, replies } = story;
  if (request === undefined) return unknown(story);
  // What a requestor is sent in place of a reply, to tell it of a failure, comes from no client.
  const real = replies.filter(
    (reply) => reply.first.who !== undefined || reply.steps.every(({ kind }) => kind === "dropped") || !request.dropped,
  );
  const answer = real.find(({ taken }) => taken);
  const reply = real.at(-1);
  if (answer) return withCopies(answered(request, answer), request);
  return (
    uncommitted(reply ? "reply" : "request", reply ?? request) ??
    slowed(reply ? "reply" : "request", reply ?? request) ??
    withCopies(reply ? onReply(request, reply, story) : onRequest(request, story), request)
  );
}

function uncommitted(what: "request" | "reply", { steps }: Journey): Verdict | undefined {
  if (steps.some(({ kind }) => kind !== "uncommitted")) return undefined;
  const summary = `The ${what} was sent by ${client(steps[0]?.who)} in a transaction that has not been committed.`;
  return verdict(
    "uncommitted",
    summary,
    "Have that client commit its session, or find out why it rolled back. A request must be committed before its reply can come.",
  );
}

function slowed(what: "request" | "reply", { steps, first }: Journey): Verdict | undefined {
  if (steps.some(({ kind }) => kind !== "slowed")) return undefined;
  return verdict(
    "slowed",
    `The ${what} is held back on its way into ${placeOf(first)}, because engine ${first.engine} is short of memory or disk.`,
    "Consume or purge that engine's backlogs, free its disk, or raise maxMemory. Its log says which is short.",
  );
}

/** That one subscriber has had a message says nothing of the others. */
function withCopies(given: Verdict, { taken, waitingCopies }: Journey): Verdict {
  if (taken === undefined || waitingCopies.length === 0) return given;
  return {
    ...given,
    summary: `${given.summary} A copy still waits in ${waitingCopies.slice(0, 5).map(placeOf).join(", ")}.`,
  };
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
  if (!quotes(reply.first, request.first))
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
  const { dropped, waiting } = reply;
  // A reply often expires with its request, long before anybody asks. That is then not what went wrong.
  const step = dropped?.detail === "expired" ? dropped : waiting;
  const mistake = step && !step.queue.startsWith(OUTBOX_PREFIX) ? mistakeIn(request, reply, step, story) : undefined;
  if (mistake) return mistake;
  if (dropped) return onDrop("reply", dropped, story);
  if (waiting === undefined || waiting.queue.startsWith(OUTBOX_PREFIX)) return onTheWay("reply", reply, story);

  const [place, consumers] = [placeOf(waiting), story.consumersAt(waiting)];
  return consumers.every(({ selector }) => selector !== undefined)
    ? verdict(
        "reply-waiting",
        `The reply waits in ${place}, and nobody is asking for it.`,
        "The requestor has given up or lost its connection. It gets the reply if it reads that queue again.",
      )
    : verdict(
        "reply-waiting",
        `The reply waits in ${place}, whose consumers have no credit${namesOf(consumers)}.`,
        "Have the requestor ask for messages: in JMS, call Connection.start() and receive().",
      );
}

/** Whether the reply went where its requestor does not look, or with an id that it does not look for. */
function mistakeIn(request: Journey, { first }: Journey, step: Placed, story: Story): Verdict | undefined {
  const isGone = step.kind === "dropped";
  const [place, consumers] = [placeOf(step), isGone ? [] : story.consumersAt(step)];
  const is = `The reply ${isGone ? "expired" : "waits"} in ${place}`;
  const { engine, replyTo } = request.first;
  const read = story.testimonyOf(engine)?.readable.find((each) => each.replyTo === replyTo)?.points;
  if (consumers.length === 0 && read !== undefined && !read.includes(place) && !place.startsWith(TEMPORARY_PREFIX)) {
    return verdict(
      "wrong-point",
      `${is}, and the requestor on engine ${engine} reads ${read.join(" and ")}.`,
      `${isGone ? "" : `Collect it from ${place}. `}To prevent it, have the responder answer to the request's reply-to, and give that queue scope: local or gather: true, or use a temporary queue.`,
    );
  }
  // Other requestors' selectors pass a reply over as they should. It takes one that names this request.
  const ids = [request.first.messageId, request.first.correlationId].filter((id) => id !== undefined);
  const isPassedOver = consumers.some(
    ({ hasCredit, selector }) => hasCredit && ids.some((id) => selector?.includes(`'${id}'`)),
  );
  const isUnselectable = !quotes(first, request.first) && consumers.every(({ selector }) => selector !== undefined);
  if (!isPassedOver && !isUnselectable) return undefined;
  const has =
    first.correlationId === undefined ? "no correlation id" : `the correlation id ${quote(first.correlationId)}`;
  return verdict(
    "no-matching-selector",
    `${is} with ${has}, which matches no waiting selector${selectorsOf(consumers)}.`,
    `Make the two sides agree on which id is quoted: ${QUOTE}`,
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

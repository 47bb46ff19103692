import { bareName } from "../../engine/addresses.ts";
import { OUTBOX_PREFIX, TEMPORARY_PREFIX, UNDELIVERED } from "../../engine/names.ts";
import type { Placed } from "./journey.ts";
import { placeOf } from "./journey.ts";
import type { Story } from "./story.ts";
import { addressOf, outboxHomeOf } from "./testimony.ts";
import type { Verdict } from "./verdict.ts";
import { verdict } from "./verdict.ts";

export function onDrop(what: "request" | "reply", step: Placed, story: Story): Verdict {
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
  "no-room": "The broker was out of memory or disk. Consume or purge its backlogs, or raise maxMemory.",
  "too-large": "Send less, or raise maxMessageSize.",
  "over-limit": "Raise the setting that its sender was told of, or use fewer queues.",
  "not-stored": "The store could not write it; /healthz says why.",
};

export function cureForNoResponder(step: Placed, { testimonies }: Story): string {
  const name = bareName(addressOf(step));
  const served = testimonies.filter(
    ({ engine, queues }) =>
      engine !== step.engine && queues.some((queue) => queue.name === name && queue.consumers.length > 0),
  );
  if (served.length === 0) return `Start a responder on ${name}, or check that it spells the name the same way.`;
  return `There are consumers on ${served.map(({ engine }) => `${name}@${engine}`).join(" and ")}. Send it there, or let them gather from this point.`;
}

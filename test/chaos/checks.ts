import { UNDELIVERED } from "../simulation/checks/messages.ts";
import type { Story } from "./story.ts";

// Each check yields what is wrong, and the id of what it concerns.

/** How long a busy machine may take over what should be prompt. */
const LATENESS_MS = 2000;
/** How much later than a second delivery its cause may be noticed: a client's idle timeout, and some. */
const NOTICE_MS = 10_000;

const queueOf = (address: string) => address.split("@")[0];
const slackMs = (story: Story) => LATENESS_MS + (story.all("end")[0]?.lagMs ?? 0);

function* nothingIsLost(story: Story) {
  for (const send of story.all("send")) {
    const { id, txn, persistent, atMs, ttlMs = Infinity } = send;
    const isTaken = txn === undefined ? story.outcomeOf(send)?.outcome === "accepted" : story.tookEffect(txn);
    const mayHaveExpired = atMs + ttlMs <= story.all("end")[0]?.atMs;
    const mayHaveDied = !persistent && story.all("tenure").some((tenure) => tenure.atMs >= atMs);
    const isEnd = ({ isGivenBack, txn }) => (txn === undefined ? !isGivenBack : story.tookEffect(txn));
    if (isTaken && !mayHaveExpired && !mayHaveDied && !story.find("delivery", id).some(isEnd)) yield ["lost", id];
  }
}

function* nothingIsDoubled(story: Story) {
  for (const id of new Set(story.all("delivery").map(({ id }) => id))) {
    // A message's count starts again there.
    const all = story.find("delivery", id).filter(({ from }) => from !== UNDELIVERED);
    // A stalled link can hold a delivery up until after the next, so the count gives their order.
    const deliveries = all.sort((one, other) => one.count - other.count || one.atMs - other.atMs);
    if (deliveries[1]?.count === 1) yield ["delivered again unmarked", id];
    else if (deliveries.filter(({ txn }) => txn && story.tookEffect(txn)).length > 1) yield ["committed twice", id];
    else if (deliveries.slice(1).some((again, index) => !mayComeAgain(story, deliveries[index], again)))
      yield ["delivered again without a failure", id];
  }
}

function mayComeAgain(story: Story, { by, engine, atMs, isGivenBack, txn }, again) {
  if (txn !== undefined) return !story.tookEffect(txn) || again.atMs < atMs;
  const untilMs = Math.max(atMs, again.atMs) + NOTICE_MS + slackMs(story);
  const fromMs = Math.min(atMs, again.atMs);
  return isGivenBack || story.hasDisconnected(by, fromMs, untilMs) || story.hasRestarted(engine, fromMs, untilMs);
}

function* refusalsAreTrue(story: Story) {
  for (const send of story.all("send")) {
    if (story.outcomeOf(send)?.outcome === "refused" && story.hasArrived(send))
      yield [send.txn ? "rolled back, and yet delivered" : "refused, and yet delivered", send.id];
  }
}

function* messagesGoWhereTheyWereSent(story: Story) {
  for (const { id, call, by, from } of story.all("delivery")) {
    const [sent] = call === undefined ? story.find("send", id) : story.find("call", call);
    if (sent === undefined) yield ["delivered, and never sent", id];
    else if (from === UNDELIVERED) continue;
    else if (queueOf(from) !== queueOf(sent.to)) yield ["delivered from another queue", sent.id];
    else if ((sent.requestor ?? by) !== by) yield ["reached another requestor", id];
  }
}

function* lifetimesHold(story: Story) {
  for (const send of story.all("send")) {
    const { id, ttlMs } = send;
    if (ttlMs === undefined) continue;
    const { outcome, atMs: heardAtMs } = story.outcomeOf(send) ?? {};
    for (const { atMs, from, lifetimeMs = Infinity } of story.find("delivery", id)) {
      const ageMs = outcome === "accepted" ? Math.max(0, atMs - heardAtMs) : 0;
      // Time on the wire does not count.
      const countedMs = Math.max(0, ageMs - story.delayMs(send.atMs, atMs) - slackMs(story));
      if (from !== UNDELIVERED && Math.max(0, lifetimeMs) > ttlMs - countedMs) yield ["outlived its lifetime", id];
    }
  }
}

function* callsGetTheirOwnReplies(story: Story) {
  const unclaimed = new Map<string, number>();
  for (const { id, by, retries } of story.all("call")) {
    const [{ answers } = {}] = story.find("result", id);
    const runs = story.find("delivery", id, "call");
    if ((answers ?? id) !== id) yield ["got another call's reply", id];
    // The client sends a request again only as a retry, which has a new id.
    if (new Set(runs.map((run) => run.id)).size > 1 + retries) yield ["sent more often than it was tried", id];
    unclaimed.set(by, (unclaimed.get(by) ?? 0) + runs.length - Number(answers !== undefined));
  }
  // The client drops a reply that matches none of its calls, so another's reply shows only in this count.
  for (const { by, count } of story.all("strays"))
    if (count > (unclaimed.get(by) ?? 0)) yield ["got more replies than were written for it", by];
}

function* deadlinesHold(story: Story) {
  for (const { kind, id, atMs, limitMs } of [...story.all("send"), ...story.all("call")]) {
    if (limitMs === undefined) continue;
    const [ending] = story.find(kind === "send" ? "outcome" : "result", id);
    if ((ending?.atMs ?? Infinity) > atMs + limitMs + slackMs(story)) yield ["missed its deadline", id];
    else if (kind === "call" && ending.error && !ending.code) yield ["failed without a code", id];
  }
}

function* allEndsWell(story: Story) {
  const [{ ailments, leftovers } = { ailments: ["the history has no end"], leftovers: [] }] = story.all("end");
  for (const { process, what } of story.all("mishap")) yield ["a process misbehaved", `${process} ${what}`];
  for (const ailment of ailments) yield ["did not recover", ailment];
  for (const leftover of leftovers) yield ["left in a queue", leftover];
}

const CHECKS = [
  nothingIsLost,
  nothingIsDoubled,
  refusalsAreTrue,
  messagesGoWhereTheyWereSent,
  lifetimesHold,
  callsGetTheirOwnReplies,
  deadlinesHold,
  allEndsWell,
];

export function violationsIn(story: Story) {
  return CHECKS.flatMap((check) => [...check(story)]) as [what: string, id: string][];
}

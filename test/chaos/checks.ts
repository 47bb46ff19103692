import { UNDELIVERED } from "../simulation/checks/messages.ts";
import type { HistoryIndex } from "./history-index.ts";

// Each check yields the violation, and the id of what it concerns.

/** How long a busy machine may take over what should be prompt. */
const LATENESS_MS = 2000;
/** How long after a redelivery its cause may be noticed: a client's idle timeout, plus a margin. */
const NOTICE_MS = 10_000;

const queueOf = (address: string) => address.split("@")[0];
const slackMs = (indexed: HistoryIndex) => LATENESS_MS + (indexed.all("end")[0]?.lagMs ?? 0);

function* nothingIsLost(indexed: HistoryIndex) {
  for (const send of indexed.all("send")) {
    const { id, txn, persistent, atMs, ttlMs = Infinity } = send;
    const isTaken = txn === undefined ? indexed.outcomeOf(send)?.outcome === "accepted" : indexed.tookEffect(txn);
    const mayHaveExpired = atMs + ttlMs <= indexed.all("end")[0]?.atMs;
    const mayHaveDied = !persistent && indexed.all("engineStart").some((engineStart) => engineStart.atMs >= atMs);
    const isEnd = ({ isReleased, txn }) => (txn === undefined ? !isReleased : indexed.tookEffect(txn));
    if (isTaken && !mayHaveExpired && !mayHaveDied && !indexed.find("delivery", id).some(isEnd)) yield ["lost", id];
  }
}

function* nothingIsDoubled(indexed: HistoryIndex) {
  for (const id of new Set(indexed.all("delivery").map(({ id }) => id))) {
    // The delivery count is reset in the dead-letter queue.
    const all = indexed.find("delivery", id).filter(({ from }) => from !== UNDELIVERED);
    // A stalled link can hold a delivery up until after the next, so the count gives their order.
    const deliveries = all.sort((one, other) => one.count - other.count || one.atMs - other.atMs);
    if (deliveries[1]?.count === 1) yield ["delivered again unmarked", id];
    else if (deliveries.filter(({ txn }) => txn && indexed.tookEffect(txn)).length > 1) yield ["committed twice", id];
    else if (deliveries.slice(1).some((again, index) => !mayComeAgain(indexed, deliveries[index], again)))
      yield ["delivered again without a failure", id];
  }
}

function mayComeAgain(indexed: HistoryIndex, { by, engine, atMs, isReleased, txn }, again) {
  if (txn !== undefined) return !indexed.tookEffect(txn) || again.atMs < atMs;
  const untilMs = Math.max(atMs, again.atMs) + NOTICE_MS + slackMs(indexed);
  const fromMs = Math.min(atMs, again.atMs);
  return isReleased || indexed.hasDisconnected(by, fromMs, untilMs) || indexed.hasRestarted(engine, fromMs, untilMs);
}

function* refusalsAreTrue(indexed: HistoryIndex) {
  for (const send of indexed.all("send")) {
    if (indexed.outcomeOf(send)?.outcome === "refused" && indexed.hasArrived(send))
      yield [send.txn ? "rolled back, and yet delivered" : "refused, and yet delivered", send.id];
  }
}

function* messagesGoWhereTheyWereSent(indexed: HistoryIndex) {
  for (const { id, call, by, from, atMs } of indexed.all("delivery")) {
    const [sent] = call === undefined ? indexed.find("send", id) : indexed.find("call", call);
    if (sent === undefined) yield ["delivered, and never sent", id];
    else if (from === UNDELIVERED) continue;
    else if (queueOf(from) !== queueOf(sent.to)) yield ["delivered from another queue", sent.id];
    else if ((sent.requestor ?? by) !== by && !indexed.wasRemoved(sent.to.split("@")[1], sent.atMs, atMs))
      yield ["reached another requestor", id];
  }
}

function* lifetimesHold(indexed: HistoryIndex) {
  for (const send of indexed.all("send")) {
    const { id, ttlMs } = send;
    if (ttlMs === undefined) continue;
    const { outcome, atMs: heardAtMs } = indexed.outcomeOf(send) ?? {};
    for (const { atMs, from, lifetimeMs = Infinity } of indexed.find("delivery", id)) {
      const ageMs = outcome === "accepted" ? Math.max(0, atMs - heardAtMs) : 0;
      // Time on the wire does not count.
      const countedMs = Math.max(0, ageMs - indexed.delayMs(send.atMs, atMs) - slackMs(indexed));
      if (from !== UNDELIVERED && Math.max(0, lifetimeMs) > ttlMs - countedMs) yield ["outlived its lifetime", id];
    }
  }
}

function* callsGetTheirOwnReplies(indexed: HistoryIndex) {
  const unclaimed = new Map<string, number>();
  for (const { id, by, retries } of indexed.all("call")) {
    const [{ answers } = {}] = indexed.find("result", id);
    const runs = indexed.find("delivery", id, "call");
    if ((answers ?? id) !== id) yield ["got another call's reply", id];
    // The client sends a request again only as a retry, which has a new id.
    if (new Set(runs.map((run) => run.id)).size > 1 + retries) yield ["sent more often than it was tried", id];
    unclaimed.set(by, (unclaimed.get(by) ?? 0) + runs.length - Number(answers !== undefined));
  }
  // The client drops a reply that matches none of its calls, so another's reply shows only in this count.
  for (const { by, count } of indexed.all("unmatchedReplies"))
    if (count > (unclaimed.get(by) ?? 0)) yield ["got more replies than were written for it", by];
}

function* deadlinesHold(indexed: HistoryIndex) {
  for (const { kind, id, atMs, limitMs } of [...indexed.all("send"), ...indexed.all("call")]) {
    if (limitMs === undefined) continue;
    const [ending] = indexed.find(kind === "send" ? "outcome" : "result", id);
    if ((ending?.atMs ?? Infinity) > atMs + limitMs + slackMs(indexed)) yield ["missed its deadline", id];
    else if (kind === "call" && ending.error && !ending.code) yield ["failed without a code", id];
  }
}

function* clusterRecovers(indexed: HistoryIndex) {
  const [{ healthProblems, leftovers } = { healthProblems: ["the history has no end"], leftovers: [] }] =
    indexed.all("end");
  for (const { process, what } of indexed.all("processError")) yield ["a process misbehaved", `${process} ${what}`];
  for (const problem of healthProblems) yield ["did not recover", problem];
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
  clusterRecovers,
];

export function violationsIn(indexed: HistoryIndex) {
  return CHECKS.flatMap((check) => [...check(indexed)]) as [what: string, id: string][];
}

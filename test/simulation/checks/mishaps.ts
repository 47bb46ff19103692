import { PUBLICATION_BYTES } from "../actors/stalled-subscriber.ts";
import type { World } from "../world.ts";
import { UNDELIVERED } from "./messages.ts";

// Trouble stays with the call or message that it happened to. A fault of an engine or a link may touch anyone, so these
// checks are for runs in which only clients misbehave.

const MAX_DELIVERIES = 10;

function requestsOf({ scenario, history }: World, ...kinds: string[]) {
  return scenario.faults.length > 0 ? [] : [...history.sent.values()].filter(({ kind }) => kinds.includes(kind));
}

const isDeadLettered = ({ receipts }) => receipts.some(({ from }) => from === UNDELIVERED);

export function* bystandersAreUnharmed(world: World) {
  for (const request of requestsOf(world, "healthy")) {
    const { outcome, runs, replyTo, result } = request;
    if (outcome !== "accepted") yield [`was healthy, and its send was ${outcome}`, request];
    else if (isDeadLettered(request)) yield ["was healthy, and was dead-lettered", request];
    else if (runs !== 1) yield [`was healthy, and was handled ${runs} times`, request];
    else if (replyTo !== undefined && result !== "answered") yield [`was healthy, and its call ${result}`, request];
  }
}

export function* stalledSubscribersHoldNoPublisher({ history }: World) {
  for (const {
    transfer: { outcome },
  } of history.stalledPublications) {
    if (outcome !== "accepted") yield [`a publication for stalled subscribers was ${outcome ?? "never answered"}`];
  }
}

export function* stalledSubscribersMissNothing({ history: { stalledPublications, stalledBodies } }: World) {
  const intact = stalledPublications.filter(({ body }, at) => body === stalledBodies[at]).length;
  const [sent, read] = [stalledPublications.length, stalledBodies.length];
  if (intact !== sent || read !== sent)
    yield [`a stalled subscriber read ${read} of ${sent} publications, ${intact} intact`];
}

export function* publicationsAreStoredOnce({ brokers, history: { stalledPublications } }: World) {
  if (stalledPublications.length === 0) return;
  for (const [engine, { store }] of Object.entries(brokers)) {
    if (store.largestRecordBytes > (stalledPublications.length + 1) * PUBLICATION_BYTES)
      yield [`${engine} wrote ${store.largestRecordBytes} bytes in one commit`];
  }
}

export function* lateRepliesCostNothing(world: World) {
  for (const request of requestsOf(world, "slow")) {
    if (request.runs > 1) yield [`was handled ${request.runs} times, because its caller gave up`, request];
  }
}

export function* retriesOutlastShortFailures(world: World) {
  for (const request of requestsOf(world, "transient")) {
    if (isDeadLettered(request)) yield ["was dead-lettered, though its handler failed for only a second", request];
  }
}

export function* failingMessagesAreDeadLettered(world: World) {
  for (const request of requestsOf(world, "throws", "poison")) {
    if (request.runs > MAX_DELIVERIES) yield [`always fails, and was handled ${request.runs} times`, request];
    else if (!isDeadLettered(request)) yield ["always fails, and was not dead-lettered", request];
  }
}

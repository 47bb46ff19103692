import { allQueuesOf } from "../../support/engine-internals.ts";
import { declaredQueues, NAMED_REPLIES } from "../scenario.ts";
import type { World } from "../world.ts";
import { UNDELIVERED } from "./messages.ts";

const MAX_IDLE_BYTES = 20_000;
const MAX_LOOKS = 4;

/** A credit's renewal may be on its way at any one look, so only what is there at every look has stranded. */
export async function* nothingStrands(world: World) {
  let stranded = [...leftovers(world)];
  const isGone = () => {
    const left = new Set(leftovers(world));
    stranded = stranded.filter((what) => left.has(what));
    return stranded.length === 0;
  };
  await world.runUntil(isGone, 3000);
  for (const what of stranded) yield [what];
}

export function* leftovers({ brokers, removal, members = Object.keys(brokers) }: World) {
  if (removal === "under way") yield "an engine is still being removed";
  for (const engine of members) {
    const broker = brokers[engine];
    if (broker.engine === undefined) {
      yield `${engine} does not run in its own process`;
      continue;
    }
    if (!broker.peers.homes.isSettled) yield `${engine} waits for a home to move`;
    for (const { name, depth, isBlocked, isCommitting } of allQueuesOf(broker)) {
      if (depth > 0 && !name.endsWith(".talk")) yield `messages are left in ${name} on ${engine}`;
      if (isBlocked || isCommitting) yield `a message waits to enter ${name} on ${engine}`;
    }
    for (const { id, name } of broker.store.queues()) {
      if ([...broker.store.entries(id)].length > 0) yield `${name} is not empty in the store of ${engine}`;
    }
  }
}

export function* noQueueStandsIn({ brokers, scenario, cluster }: World) {
  for (const [engine, broker] of Object.entries(brokers)) {
    const points = (name) => [name, ...scenario.engines.map((other) => `${name}@${other}`)];
    const declared = cluster
      ? [...declaredQueues(scenario).map(({ name }) => name), NAMED_REPLIES, UNDELIVERED].flatMap(points)
      : declaredQueues(scenario).map(({ name, home }) => (home === engine ? name : `${name}@${home}`));
    const expected = [...declared, NAMED_REPLIES, UNDELIVERED];
    for (const { name, temporary, consumers } of broker.engine?.management.summarizeQueues() ?? []) {
      const isOwn = name.startsWith(`$TMP$.${engine}.`) || name.startsWith("$sys.durable.");
      const hasFollowedOwner = cluster && temporary && (consumers > 0 || name.startsWith(`$TMP$.${scenario.leaver}.`));
      if (!isOwn && !hasFollowedOwner && !expected.includes(name)) yield [`${engine} has a queue ${name}`];
    }
  }
}

export function* eachPairHasOneLink(world: World, engines = world.members) {
  for (const { pair } of world.scenario.routes) {
    if (!pair.every((engine) => engines.includes(engine))) continue;
    const open = [...world.wire(...pair).sockets].filter(({ silent }) => !silent);
    const isUp = (from, to) =>
      world.brokers[from].peers?.status().routes.find(({ name }) => name === to)?.state === "up";
    if (open.length !== 1) yield [`${pair.join("-")} has ${open.length} links`];
    if (!isUp(pair[0], pair[1]) || !isUp(pair[1], pair[0])) yield [`${pair.join("-")} is down`];
  }
}

export function* leasesHold(world: World) {
  // A supervisor keeps starting the process of a removed engine.
  const isRefusedRightly = (problem) =>
    new RegExp(`"${world.scenario.leaver}" (has been|is being) removed`).test(problem);
  for (const problem of world.cluster?.problems ?? []) if (!isRefusedRightly(problem)) yield [problem];
  for (const engine of world.members) if (!world.isUp(engine)) yield [`${engine} is not back in its own process`];
}

export async function* removedEngineIsGone({ removal, scenario: { leaver }, members, brokers, cluster }: World) {
  if (removal !== "removed") return;
  if (cluster.stores.has(leaver) || (await cluster.leaseOf(leaver))) yield [`${leaver} still has a store or a lease`];
  if (brokers[leaver].isReady) yield [`the process of ${leaver} still runs`];
  for (const engine of members)
    if (brokers[engine].peers?.reach().has(leaver)) yield [`${engine} still knows ${leaver}`];
}

/** Heartbeats, renewals of credit and the counting of applications are all that should cross a link that has nothing to do. */
export async function* linksFallQuiet(world: World) {
  for (let pollsLeft = MAX_LOOKS; pollsLeft > 0; pollsLeft--) {
    const wires = world.scenario.routes.map(({ pair }) => ({ pair, before: world.wire(...pair).carriedBytes }));
    const { moves } = world.history;
    await world.run(5000);
    // Clients may still be spreading out over the engines that came back, but not for ever.
    if (world.history.moves > moves && pollsLeft > 1) continue;
    for (const { pair, before } of wires) {
      const bytes = world.wire(...pair).carriedBytes - before;
      if (bytes > MAX_IDLE_BYTES) yield [`${pair.join("-")} carried ${bytes} bytes while idle`];
    }
    return;
  }
}

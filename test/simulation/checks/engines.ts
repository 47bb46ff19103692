import { NAMED_REPLIES } from "../scenario.ts";
import type { World } from "../world.ts";
import { UNDELIVERED } from "./messages.ts";

export function* nothingStrands({ brokers }: World) {
  for (const [engine, broker] of Object.entries(brokers)) {
    for (const { name, depth } of broker.engine.parts.directory.queues.all()) {
      if (depth > 0) yield [`${depth} left in ${name} on ${engine}`];
    }
    for (const { id, name } of broker.store.queues()) {
      if ([...broker.store.entries(id)].length > 0) yield [`${name} is not empty in the store of ${engine}`];
    }
  }
}

export function* noQueueStandsIn({ brokers, scenario }: World) {
  for (const [engine, broker] of Object.entries(brokers)) {
    const declared = scenario.queues.map(({ name, home }) => (home === engine ? name : `${name}@${home}`));
    const expected = [...declared, NAMED_REPLIES, UNDELIVERED];
    for (const { name } of broker.engine.summarizeQueues()) {
      const isOwn = name.startsWith(`$TMP$.${engine}.`) || name.startsWith("$sys.durable.");
      if (!isOwn && !expected.includes(name)) yield [`${engine} has a queue ${name}`];
    }
  }
}

export function* eachPairHasOneLink(world: World) {
  for (const { pair } of world.scenario.routes) {
    const open = [...world.wire(...pair).sockets].filter(({ silent }) => !silent);
    const isUp = (from, to) => world.brokers[from].peers.routes.states.get(to)?.up;
    if (open.length !== 1) yield [`${pair.join("-")} has ${open.length} links`];
    if (!isUp(pair[0], pair[1]) || !isUp(pair[1], pair[0])) yield [`${pair.join("-")} is down`];
  }
}

import { Consumer } from "./actors/consumer.ts";
import { Producer } from "./actors/producer.ts";
import { nothingStrands } from "./checks/engines.ts";
import { violationsIn } from "./checks/index.ts";
import { UNDELIVERED } from "./checks/messages.ts";
import { healAll, scheduleFaults } from "./faults.ts";
import { NAMED_REPLIES } from "./scenario.ts";
import { World } from "./world.ts";

/** Long enough for the routes to come up, and for every engine to hear of every subscriber. */
const WARM_UP_MS = 7000;
/** Longer than an outage and the pause before the next dial. */
const RECOVERY_MS = 15_000;
const DRAIN_STEP_MS = 5000;
const MAX_DRAIN_STEPS = 400;

/** Runs one seed, and throws unless the guarantees held. */
export function simulate(seed: number) {
  const world = new World(seed);
  try {
    play(world);
    drain(world);
  } catch (cause) {
    throw new Error(report(world, seed, [`something threw: ${cause}`]), { cause });
  }
  const violations = violationsIn(world);
  if (violations.length > 0) throw new Error(report(world, seed, violations));
  return world.history;
}

function play(world: World) {
  const { scenario, clock } = world;
  for (const [n, plan] of scenario.subscribers.entries()) new Consumer(world, `subscriber-${n}`, plan);
  for (const [n, plan] of scenario.consumers.entries()) new Consumer(world, `consumer-${n}`, plan);
  for (const [n, plan] of scenario.producers.entries()) new Producer(world, `producer-${n}`, plan);
  const asking = scenario.producers.filter(({ replies }) => replies === "named").map(({ engine }) => engine);
  const mayMove = asking.length > 0 && scenario.faults.includes("moves");
  for (const engine of new Set(mayMove ? scenario.engines : asking)) sweep(world, engine, NAMED_REPLIES);
  clock.run(WARM_UP_MS);
  world.busy = true;
  scheduleFaults(world);
  clock.run(scenario.busyMs);
  world.busy = false;
}

/** The last consumer of each queue may be anywhere, so what is left has to find its way there. */
function drain(world: World) {
  const { scenario, clock, random, history } = world;
  healAll(world);
  for (const { name, steady } of scenario.queues) if (!steady) sweep(world, random.pick(scenario.engines), name);
  clock.run(RECOVERY_MS);
  for (let step = 0, quietSteps = 0; step < MAX_DRAIN_STEPS && quietSteps < 12 && !isEmpty(world); step++) {
    const before = history.receipts.length;
    for (const engine of scenario.engines) sweepUndelivered(world, engine);
    // An uneven step, or a demand's renewal could be on its way at every look.
    clock.run(random.between(1, DRAIN_STEP_MS));
    quietSteps = history.receipts.length === before ? quietSteps + 1 : 0;
  }
}

function isEmpty(world: World) {
  return nothingStrands(world).next().done;
}

function sweepUndelivered(world: World, engine: string) {
  const queue = world.brokers[engine].queue(UNDELIVERED);
  if (queue?.depth > 0 && queue.consumers === 0) sweep(world, engine, UNDELIVERED);
}

function sweep(world: World, engine: string, address: string) {
  new Consumer(world, `sweeper-${address}@${engine}`, { engine, address, credit: 100 });
}

function report({ scenario, history }: World, seed: number, violations: string[]) {
  const faults = history.faults.map(({ atMs, kind, target }) => `${atMs} ${kind} ${target}`);
  return [
    `seed ${seed} failed. Replay it with: SEED=${seed} npm run simulate`,
    ...violations,
    `faults: ${faults.join(", ")}`,
    `scenario: ${JSON.stringify(scenario)}`,
  ].join("\n");
}

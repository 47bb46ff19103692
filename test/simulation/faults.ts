import type { World } from "./world.ts";

const OUTAGES_MS = [0, 50, 500, 3000, 8000];

/** By family, as a scenario names them. Each fault ends by itself. */
const FAULTS = {
  links: [cut, cutAtByte, cutAtByte, silence, changeDelay],
  engines: [kill, killInCommit, stop],
  stores: [outage],
  moves: [drain, drain, leave],
};

export function scheduleFaults(world: World) {
  const { random, scenario } = world;
  for (const family of scenario.faults) {
    for (const fault of random.several(1, 8, () => random.pick(FAULTS[family]))) {
      world.within(scenario.busyMs, () => world.busy && fault(world));
    }
  }
}

export function healAll(world: World) {
  for (const { pair } of world.scenario.routes) heal(world.wire(...pair));
  world.cluster?.recover();
}

function heal(wire) {
  wire.cutsAtBytes = Infinity;
  wire.heal();
}

function breakWire(world: World, kind: string, harm) {
  const { pair } = world.random.pick(world.scenario.routes);
  const wire = world.wire(...pair);
  world.history.noteFault(kind, pair.join("-"));
  harm(wire);
  world.clock.after(world.random.pick(OUTAGES_MS), () => wire.heal());
}

function cut(world: World) {
  breakWire(world, "cut", (wire) => wire.cut());
}

function cutAtByte(world: World) {
  breakWire(world, "cut-at-byte", (wire) => {
    wire.cutsAtBytes = wire.carriedBytes + world.random.between(1, 3000);
    world.within(5000, () => heal(wire));
  });
}

function silence(world: World) {
  breakWire(world, "silence", (wire) => wire.silence());
}

function changeDelay(world: World) {
  const { random, scenario } = world;
  world.wire(...random.pick(scenario.routes).pair).delayMs = random.between(0, scenario.maxDelayMs);
}

function kill(world: World, engine = world.random.pick(world.scenario.engines)) {
  if (!isMortal(world, engine)) return;
  world.history.noteFault("kill", engine);
  world.brokers[engine].kill();
  reviveLater(world, engine);
}

/** Waits for a commit, and strikes before it lands or before it is acknowledged. Chance alone seldom would. */
function killInCommit(world: World) {
  const engine = world.random.pick(world.scenario.engines);
  const { store } = world.brokers[engine];
  const { latencyMs } = store;
  let stepsLeft = world.random.between(1, 6);
  store.latencyMs = () => {
    if (--stepsLeft === 0) world.clock.atEndOfTurn(() => world.busy && kill(world, engine));
    return latencyMs();
  };
}

function stop(world: World) {
  const engine = world.random.pick(world.scenario.engines);
  if (!isMortal(world, engine)) return;
  world.history.noteFault("stop", engine);
  world.brokers[engine].shutDown(() => reviveLater(world, engine));
}

/** NATS is out of one engine's reach, or of all. Commits hang first, and the lease lapses a little later. */
function outage(world: World) {
  const { random, scenario, brokers, clock, history } = world;
  const lastsMs = random.pick([...OUTAGES_MS, 20_000]);
  for (const engine of random.chance(0.5) ? scenario.engines : [random.pick(scenario.engines)]) {
    const { store, lease } = brokers[engine];
    history.noteFault("outage", engine);
    store.hold();
    const lapse = clock.after(random.between(0, 1000), () => {
      if (world.busy) lease.lapse = new Error("NATS cannot be reached");
    });
    clock.after(lastsMs, () => {
      lapse.cancel();
      store.release();
      lease.renew();
    });
  }
}

function drain(world: World) {
  const { random, scenario, brokers, clock, history } = world;
  const engine = random.pick(scenario.engines);
  const { hosted } = brokers[engine];
  if (!isMortal(world, engine)) return;
  history.noteFault("drain", engine);
  hosted.drain.ask(engine, true, () => {});
  clock.after(
    random.pick(OUTAGES_MS),
    () => hosted === brokers[engine].hosted && isMortal(world, engine) && hosted.drain.ask(engine, false, () => {}),
  );
}

/** As on SIGTERM. It counts as a stop, since another fault may keep it from handing everything over. */
function leave(world: World) {
  const engine = world.random.pick(world.scenario.engines);
  if (!isMortal(world, engine)) return;
  world.history.noteFault("leave", engine);
  world.brokers[engine].leave(() => {
    world.history.noteFault("stop", engine);
    reviveLater(world, engine);
  });
}

function isMortal({ brokers, scenario }: World, engine: string) {
  return (
    brokers[engine].alive &&
    brokers[engine].reachable &&
    !brokers[engine].isLeaving &&
    !scenario.inMemory.includes(engine)
  );
}

function reviveLater(world: World, engine: string) {
  world.clock.after(world.random.pick(OUTAGES_MS), () => world.revive(engine));
}

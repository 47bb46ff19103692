import { Random } from "./random.ts";
import type { World } from "./world.ts";

const OUTAGES_MS = [0, 50, 500, 3000, 8000];
/** In a cluster, also long enough for a stand-in to do some work. */
const CLUSTER_OUTAGES_MS = [...OUTAGES_MS, 12_000, 20_000];
/** From less than a heartbeat to more than every timeout between engines. */
const PARTITIONS_MS = [1000, 5000, 12_000, 30_000];

/** From less than a lifetime to more than every timeout. */
const CLOCK_STEPS_MS = [300, 7000, 600_000, 86_400_000];

/** By family, as a scenario names them. Each fault ends by itself. */
const FAULTS = {
  links: [cut, cutAtByte, cutAtByte, silence, changeDelay],
  partitions: [partition],
  engines: [kill, killInCommit, stop],
  stores: [outage, outage, outage, slowNats],
  disks: [fillDisk, failSyncs],
  moves: [drain, drain, leave],
};

export function scheduleFaults(world: World) {
  const { random, scenario } = world;
  if (scenario.joiner) world.endFault(random.between(0, scenario.busyMs), () => join(world, scenario.joiner));
  for (const family of scenario.faults) {
    for (const fault of random.several(1, family === "partitions" ? 2 : 8, () => random.pick(FAULTS[family]))) {
      world.within(scenario.busyMs, () => world.busy && fault(world));
    }
  }
}

/** Steps must harm nobody, so they come in any scenario, and excuse none from the checks for runs without faults. */
export function scheduleClockSteps(world: World, seed: number) {
  const { scenario, brokers, clock, history } = world;
  const random = new Random(~seed);
  if (random.chance(0.6)) return;
  random.several(1, 6, () => {
    const [engine, byMs] = [random.pick(scenario.engines), random.pick([1, -1]) * random.pick(CLOCK_STEPS_MS)];
    clock.after(random.between(0, scenario.busyMs), () => {
      // No engine can tell a step from the time that it was down.
      if (!world.isUp(engine)) return;
      history.noteFault(byMs > 0 ? "clock-forward" : "clock-back", engine);
      brokers[engine].machine.step(byMs);
    });
  });
}

export function healAll(world: World) {
  for (const { pair } of world.scenario.routes) heal(world.wire(...pair));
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
  world.endFault(world.random.pick(OUTAGES_MS), () => wire.heal());
}

function cut(world: World) {
  breakWire(world, "cut", (wire) => wire.cut());
}

function cutAtByte(world: World) {
  breakWire(world, "cut-at-byte", (wire) => {
    wire.cutsAtBytes = wire.carriedBytes + world.random.between(1, 3000);
    world.endFault(world.random.between(0, 5000), () => heal(wire));
  });
}

function silence(world: World) {
  breakWire(world, "silence", (wire) => wire.silence());
}

function changeDelay(world: World) {
  const { random, scenario } = world;
  world.wire(...random.pick(scenario.routes).pair).delayMs = random.between(0, scenario.maxDelayMs);
}

/** Some engines are not heard by the rest and, unless it is one-sided, do not hear them. Clients stay connected. */
function partition(world: World) {
  const { random, scenario, history } = world;
  const inside = random.pick(scenario.engines);
  const outside = random.pick(scenario.engines.filter((engine) => engine !== inside));
  const side = scenario.engines.filter((engine) => engine === inside || (engine !== outside && random.chance(0.5)));
  const [isOneSided, lastsMs] = [random.chance(0.4), random.pick(PARTITIONS_MS)];
  history.noteFault(isOneSided ? "one-sided-partition" : "partition", side.join(""), { holdsBytesMs: lastsMs });
  for (const { pair } of scenario.routes) {
    const unheard = pair.filter((engine) => side.includes(engine));
    if (unheard.length !== 1) continue;
    const wire = world.wire(...pair);
    for (const engine of isOneSided ? unheard : pair) {
      wire.block(engine);
      world.endFault(lastsMs, () => wire.unblock(engine));
    }
  }
}

function fillDisk(world: World) {
  breakDisk(world, "full-disk", true);
}

function failSyncs(world: World) {
  breakDisk(world, "failed-sync", false);
}

function breakDisk(world: World, kind: string, hasRoomToRemove: boolean) {
  const { random, scenario, brokers, history } = world;
  const engine = random.pick(scenario.engines);
  const { store } = brokers[engine];
  if (scenario.inMemory.includes(engine) || store === undefined) return;
  history.noteFault(kind, engine);
  Object.assign(store, { failure: new Error("the disk has failed"), hasRoomToRemove, canRaiseFlag: hasRoomToRemove });
  world.endFault(random.pick(OUTAGES_MS.slice(1)), () => {
    store.failure = brokers[engine].store.failure = undefined;
  });
}

function kill(world: World, engine = world.random.pick(world.scenario.engines)) {
  const { alive, isLeaving } = world.brokers[engine];
  // A cluster's process is killed while it starts, too. The cluster notes which engines that ends.
  if (world.cluster ? !alive || isLeaving : !isMortal(world, engine)) return;
  if (!world.cluster) world.noteDeath("kill", engine, world.brokers[engine].engine);
  world.brokers[engine].kill();
  reviveLater(world, engine);
}

/** Waits for a commit, and strikes before it lands or before it is acknowledged. Chance alone seldom would. */
function killInCommit(world: World) {
  const engine = world.random.pick(world.scenario.engines);
  const { store } = world.brokers[engine];
  if (store === undefined) return;
  const { latencyMs } = store;
  let stepsLeft = world.random.between(1, 6);
  store.latencyMs = () => {
    if (--stepsLeft === 0) world.clock.atEndOfTurn(() => world.busy && kill(world, engine));
    return latencyMs();
  };
}

function stop(world: World) {
  if (world.cluster) return leave(world);
  const engine = world.random.pick(world.scenario.engines);
  if (!isMortal(world, engine)) return;
  world.history.noteFault("stop", engine);
  const death = world.history.faults.at(-1);
  world.brokers[engine].shutDown(() => {
    death.hadFailedCommit = world.scenario.faults.includes("disks") && !!world.brokers[engine].engine.storeFailure;
    reviveLater(world, engine);
  });
}

function join(world: World, engine: string) {
  world.history.noteFault("join", engine);
  world.revive(engine);
}

/** NATS is out of one process's reach, or of all. A process is told so within a second, or only sees requests time out. */
function outage(world: World) {
  const { random, scenario, brokers, clock, history } = world;
  const lastsMs = random.pick(CLUSTER_OUTAGES_MS);
  for (const engine of random.chance(0.4) ? scenario.engines : [random.pick(scenario.engines)]) {
    const { link } = brokers[engine];
    history.noteFault("outage", engine);
    link.break();
    if (random.chance(0.6)) clock.after(random.between(0, 1000), () => link.noticeBreak());
    world.endFault(lastsMs, () => link.mend());
  }
}

/** Up to so slow that a lease is renewed only just in time, or not. */
function slowNats(world: World) {
  const { random, scenario, brokers, history } = world;
  const engine = random.pick(scenario.engines);
  const { link } = brokers[engine];
  const slownessMs = random.pick([100, 500, 1200]);
  history.noteFault("slow-nats", engine);
  link.slownessMs += slownessMs;
  world.endFault(random.pick(CLUSTER_OUTAGES_MS), () => {
    link.slownessMs -= slownessMs;
  });
}

function drain(world: World) {
  const { random, scenario, brokers, history } = world;
  const engine = random.pick(scenario.engines);
  const { hosted } = brokers[engine];
  if (!isMortal(world, engine)) return;
  history.noteFault("drain", engine);
  hosted.drain.ask(engine, true, () => {});
  world.endFault(
    random.pick(OUTAGES_MS),
    () => hosted === brokers[engine].hosted && isMortal(world, engine) && hosted.drain.ask(engine, false, () => {}),
  );
}

/** As on SIGTERM. Its engines' ends count as deaths, since another fault may keep them from handing everything over. */
function leave(world: World) {
  const engine = world.random.pick(world.scenario.engines);
  if (!isMortal(world, engine)) return;
  world.history.noteFault("leave", engine);
  world.lastingFaults++;
  world.brokers[engine].leave(() => {
    world.lastingFaults--;
    reviveLater(world, engine);
  });
}

function isMortal(world: World, engine: string) {
  return world.isUp(engine) && !world.scenario.inMemory.includes(engine);
}

function reviveLater(world: World, engine: string) {
  world.endFault(world.random.pick(world.cluster ? CLUSTER_OUTAGES_MS : OUTAGES_MS), () => world.revive(engine));
}

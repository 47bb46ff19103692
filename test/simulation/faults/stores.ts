import type { World } from "../world.ts";
import { CLUSTER_OUTAGES_MS, OUTAGES_MS } from "./lengths.ts";

export function fillDisk(world: World) {
  breakDisk(world, "full-disk", true);
}

export function failSyncs(world: World) {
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
    // Its engine may have opened another store since, or been removed.
    for (const each of [store, brokers[engine].store]) if (each) each.failure = undefined;
  });
}

/** NATS is out of one process's reach, or of all. A process is told so within a second, or only sees requests time out. */
export function outage(world: World) {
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
export function slowNats(world: World) {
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

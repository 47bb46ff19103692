import { stepOf } from "../../../src/cluster/removal/removal-record.ts";
import type { World } from "../world.ts";
import { killAt } from "./processes.ts";

const STEPS = ["draining", "closed", "closed", "emptied", "deleting"];
const WATCH_MS = 20_000;

/**
 * An operator asks one process after another to remove the scenario's leaver, until one knows that it has gone. Then
 * its name may join again. This goes on while the queues are drained, since a full queue can hold it up.
 */
export function removeEngine(world: World) {
  const { random, scenario, brokers, history } = world;
  const { leaver, rejoins } = scenario;
  const ask = () => {
    const ready = Object.values(brokers).filter(({ isReady, isLeaving }) => isReady && !isLeaving);
    const steps = ready.map(({ runtime }) => stepOf(runtime.clusterRecord, leaver));
    if (steps.includes("removed")) return onRemoved();
    if (ready.length > 0) void random.pick(ready).runtime.removals.remove(leaver);
    world.clock.after(random.between(200, 2000), ask);
  };
  const onRemoved = () => {
    history.noteFault("removed", leaver);
    if (rejoins) world.within(5000, rejoin);
    else world.removal = "removed";
  };
  const rejoin = () => {
    const process = brokers[leaver];
    if (process.alive && (process.isReady || process.isLeaving)) return world.clock.after(500, rejoin);
    history.noteFault("rejoin", leaver);
    process.config = { ...process.config, startEmpty: true };
    world.removal = "rejoined";
    world.revive(leaver);
  };
  history.noteFault("removal", leaver);
  world.removal = "under way";
  ask();
  for (const step of random.several(1, 2, () => random.pick(STEPS)))
    killAt(world, "kill-in-removal", (clusterRecord) => stepOf(clusterRecord, leaver) === step, WATCH_MS);
}

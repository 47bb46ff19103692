import { allQueuesOf } from "../../support/engine-internals.ts";
import type { World } from "../world.ts";
import { killAt } from "./processes.ts";

/** An operator asks any engine to move a subscription, an exclusive queue or a queue's groups. A refusal is no failure. */
export function moveHome(world: World) {
  const { random, scenario, brokers, history } = world;
  const running = scenario.engines.filter((engine) => world.isUp(engine));
  const subscriptions = running
    .flatMap((engine) => allQueuesOf(brokers[engine]).map(({ name }) => name))
    .filter((name) => name.startsWith("$sys.durable.") && !name.includes("@"));
  const names = [...subscriptions, ...scenario.queues.filter(({ once }) => once).map(({ name }) => name)];
  if (names.length === 0 || running.length === 0) return;
  const [name, to, { peers }] = [random.pick(names), random.pick(running), brokers[random.pick(running)]];
  peers.homes.move(name, to, (refusal) => refusal || history.noteFault("home-move", `${name}>${to}`));
  const isSending = random.chance(0.7);
  killAt(world, "kill-in-home-move", ({ homes }) => homes?.move?.isSending === isSending);
}

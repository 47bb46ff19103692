import { Network } from "../support/network.ts";
import { VirtualCluster } from "../support/virtual-cluster.ts";
import { History } from "./history.ts";
import { Random } from "./random.ts";
import { definitionsOf, optionsOf, planScenario } from "./scenario.ts";

/** One run: its engines, its clock and its only source of chance. */
export class World extends Network {
  readonly random: Random;
  readonly scenario;
  readonly cluster: VirtualCluster | undefined;
  readonly history = new History(this.clock);
  /** Every life of every engine, because a drop log ends with its process. */
  readonly lives = [];
  /** While false, no new work starts and nothing goes wrong. */
  busy = false;

  constructor(seed: number) {
    super();
    this.random = new Random(seed);
    this.scenario = planScenario(this.random);
    const { engines, routes, maxDelayMs, maxLatencyMs } = this.scenario;
    for (const { pair } of routes) this.wire(...pair).delayMs = this.random.between(0, maxDelayMs);
    if (this.scenario.topology === "cluster") this.cluster = new VirtualCluster(this, definitionsOf(this.scenario));
    for (const engine of engines) {
      const options = optionsOf(engine, this.scenario);
      const broker = this.cluster?.join(engine, options) ?? this.add(engine, options);
      broker.store.latencyMs = () => this.random.between(0, maxLatencyMs);
      this.lives.push(broker.engine);
    }
  }

  revive(engine: string) {
    this.brokers[engine].revive();
    this.lives.push(this.brokers[engine].engine);
    this.history.noteFault("start", engine);
  }

  /** At some time from now to `mostMs` later. */
  within(mostMs: number, action: () => void) {
    this.clock.after(this.random.between(0, mostMs), action);
  }

  drops() {
    return this.lives.flatMap((engine) => engine.drops.newestFirst());
  }
}

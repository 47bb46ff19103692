import type { Drop } from "../../src/engine/monitor/drop-log.ts";
import { Network } from "../support/network.ts";
import { VirtualCluster } from "../support/virtual-cluster.ts";
import { planCheckpoints } from "./checkpoints.ts";
import { History } from "./history.ts";
import { Random } from "./random.ts";
import { definitionsOf, optionsOf, planScenario } from "./scenario.ts";

const STEP_MS = 500;
const NATS_BYTES_PER_MESSAGE = 200;

/** One run: its engines, its clock and its source of chance. */
export class World extends Network {
  readonly random: Random;
  readonly scenario;
  readonly cluster: VirtualCluster | undefined;
  readonly history = new History(this.clock);
  /** Every life of every engine, because a drop log ends with its process. */
  readonly lives = [];
  /** While false, no new work starts and nothing goes wrong. */
  busy = false;
  /** How many faults have yet to end. */
  lastingFaults = 0;
  #drops: Map<string, Drop[]> | undefined;

  constructor(seed: number) {
    super();
    this.random = new Random(seed);
    this.scenario = planScenario(this.random);
    const { engines, routes, maxDelayMs, maxLatencyMs } = this.scenario;
    for (const { pair } of routes) this.wire(...pair).delayMs = this.random.between(0, maxDelayMs);
    if (this.scenario.topology === "cluster") {
      this.cluster = new VirtualCluster(this, definitionsOf(this.scenario));
      this.cluster.isOnNats = !this.scenario.faults.includes("disks");
    }
    const checkpoints = planCheckpoints(seed);
    for (const engine of engines) {
      const options = optionsOf(engine, this.scenario);
      const broker = this.cluster?.join(engine, options) ?? this.add(engine, options);
      broker.store.latencyMs = () => this.random.between(0, maxLatencyMs);
      broker.store.bytesPerMessage = this.cluster?.isOnNats ? NATS_BYTES_PER_MESSAGE : 0;
      broker.store.nextCheckpoint = checkpoints;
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

  /** A fault that ends so, after this long. */
  endFault(afterMs: number, end: () => void) {
    this.lastingFaults++;
    this.clock.after(afterMs, () => {
      this.lastingFaults--;
      end();
    });
  }

  /** Lets time pass in steps until the condition holds, or `mostMs` are over. */
  runUntil(condition: () => boolean, mostMs: number) {
    for (let leftMs = mostMs; leftMs > 0 && !condition(); leftMs -= STEP_MS) this.clock.run(STEP_MS);
  }

  /** By message id, the drops of all lives. Only for when the run is over. */
  get drops() {
    if (this.#drops) return this.#drops;
    this.#drops = new Map();
    for (const drop of this.lives.flatMap((engine) => engine.management.recentDrops())) {
      const id = drop.messageId?.match(/m\d+$/)?.[0];
      this.#drops.set(id, [...(this.#drops.get(id) ?? []), drop]);
    }
    return this.#drops;
  }
}

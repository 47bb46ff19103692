import { MemoryKv } from "../../../src/cluster/kv/memory-kv.ts";
import type { Claim } from "../../../src/cluster/membership/held-lease.ts";
import { leaseKeyOf } from "../../../src/cluster/membership/lease-format.ts";
import { checkRecords } from "../../../src/server/data-folder/check-records.ts";
import type { ClusterBackend } from "../../../src/server/runtime/cluster/cluster-backend.ts";
import type { HostedEngine } from "../../../src/server/runtime/hosted-engine.ts";
import type { Network } from "../../support/network.ts";
import { ClusterProcess } from "./cluster-process.ts";
import { LeasedStore } from "./leased-store.ts";

const OPEN_RETRY_MS = 250;

/** One engine in one process, from the opening of its store. */
interface Run {
  readonly engine: string;
  readonly process: ClusterProcess;
  readonly store: LeasedStore;
  hosted?: HostedEngine;
}

export interface ClusterObserver {
  /** Of NATS, in one direction. */
  delayMs(): number;
  onStoreOpened?(store: LeasedStore): void;
  onEngineStarted?(run: Run): void;
  /** After a `takeover` the earlier run goes on until its process notices, and then has a `stop` too. */
  onEngineEnded?(run: Run, how: "kill" | "stop" | "takeover"): void;
}

/** The processes of a cluster, and the NATS that they share: a key-value store, and a store for each engine. */
export class SimulatedCluster {
  readonly network: Network;
  /** By engine, the store that was opened last. */
  readonly stores = new Map<string, LeasedStore>();
  /** What no process should have logged or done. */
  readonly problems: string[] = [];
  /** How often each method of the key-value store has been called. */
  readonly kvCalls = { read: 0, write: 0, delete: 0 };
  readonly #kv = new MemoryKv();
  readonly #runs = new Set<Run>();
  readonly #observer: ClusterObserver;
  #nonces = 0;

  constructor(network: Network, observer: ClusterObserver) {
    this.network = network;
    this.#observer = observer;
  }

  readonly nonce = () => (++this.#nonces).toString(16).padStart(32, "0");

  /** The process has not started yet. */
  add(name: string, options) {
    const process = new ClusterProcess(name, options, this);
    this.network.brokers[name] = process;
    return process;
  }

  /** The process that opened an engine's store last, while it runs that engine. */
  processOf(engine: string) {
    return [...this.#runs].find(({ store, hosted }) => hosted && store === this.stores.get(engine))?.process;
  }

  leaseOf(engine: string) {
    return this.#kv.read(leaseKeyOf(engine));
  }

  backendFor(process: ClusterProcess): ClusterBackend {
    const { link, life } = process;
    const call =
      (method) =>
      (...args) => {
        this.kvCalls[method]++;
        return link.request(life.clock, this.#observer.delayMs, () => this.#kv[method](...args));
      };
    return {
      kv: Object.fromEntries(Object.keys(this.kvCalls).map((method) => [method, call(method)])),
      isShared: true,
      outage: () => link.outage,
      reconnections: () => link.reconnections,
      freeDiskBytes: () => Infinity,
      openStore: (...given) => this.#openStore(process, ...given),
      deleteStore: (engine) =>
        link.request(life.clock, this.#observer.delayMs, async () => void this.stores.delete(engine)),
      forgetStore() {},
      async close() {},
    };
  }

  onKilled(process: ClusterProcess) {
    for (const run of this.#runs) if (run.process === process) this.#end(run, "kill");
  }

  async #openStore(process: ClusterProcess, engine: string, onFenced: () => void, claim: Claim) {
    const [{ link }, { clock }] = [process, process.life];
    const cross = (delayMs) => new Promise((arrive) => link.cross(clock, delayMs, arrive));
    await cross(this.#observer.delayMs());
    while (claim.lapse && !claim.isEnding) await cross(OPEN_RETRY_MS);
    if (claim.isEnding) throw new Error(`this process no longer hosts ${engine}`);

    const earlier = this.stores.get(engine);
    const ousted = [...this.#runs].find(({ store }) => store === earlier);
    if (ousted) this.#observer.onEngineEnded?.(ousted, "takeover");
    if (ousted && earlier.claim.lapse === undefined)
      this.problems.push(`${ousted.process.name} and ${process.name} both hold the lease of ${engine}`);
    const store = new LeasedStore({ clock, link, claim, onFenced, onClosed: () => this.#end(run, "stop") }, earlier);
    const run: Run = { engine, process, store };
    store.latencyMs = this.#observer.delayMs;
    this.#observer.onStoreOpened?.(store);
    checkRecords(store);
    this.stores.set(engine, store);
    this.#runs.add(run);

    await cross(this.#observer.delayMs());
    clock.atEndOfTurn(() => {
      run.hosted = process.runtime.engines.get(engine);
      if (run.hosted) this.#observer.onEngineStarted?.(run);
    });
    return store;
  }

  #end(run: Run, how: "kill" | "stop") {
    if (this.#runs.delete(run)) this.#observer.onEngineEnded?.(run, how);
  }
}

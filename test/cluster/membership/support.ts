import { MemoryKv } from "../../../src/cluster/kv/memory-kv.ts";
import { createClusterRecord } from "../../../src/cluster/membership/cluster-record.ts";
import { LeaseManager } from "../../../src/cluster/membership/lease-manager.ts";
import { MachineClock } from "../../support/machine-clock.ts";
import { VirtualClock } from "../../support/virtual-clock.ts";

/** Processes that run make-believe engines, on one KV and one clock. */
export function site() {
  const clock = new VirtualClock();

  const state = { kv: new MemoryKv(), isDown: false, reconnections: 0, nonces: 0 };
  /** By engine, the memory that its stored messages take. */
  const backlogs = {};
  /** By engine, the disk space that its cache takes. */
  const caches = {};
  const nonce = () => `nonce-${++state.nonces}`;

  async function start(
    engine,
    { definitions = {}, redefines = false, stores = true, failsToRun = "", limitBytes = Infinity, loadMs = 0 } = {},
  ) {
    const process = {
      running: new Map(),
      errors: [],
      warnings: [],
      frozen: undefined,
      freeDiskBytes: Infinity,
      machine: new MachineClock(clock),
    };
    const whenAwake = (action) => (process.frozen ? process.frozen.push(action) : action());
    const call =
      (method) =>
      async (...args) => {
        await new Promise((resolve) => whenAwake(resolve));
        await process.beforeCall?.(method, args[0]);
        if (state.isDown) throw new Error("NATS did not answer");
        return state.kv[method](...args);
      };
    const leases = new LeaseManager({
      kv: { read: call("read"), write: call("write") },
      clusterRecord: await createClusterRecord(state.kv, nonce),
      joinRequest: {
        engines: [engine],
        definitions: { queues: definitions },
        redefines,
        problemWith: ({ queues }) => (queues?.clash ? "it clashes" : undefined),
      },
      stores,
      removedStores: { async deleteStore() {}, forgetStore() {} },
      memory: {
        limitBytes,
        get keptBytes() {
          return [...process.running.keys()].reduce((sum, name) => sum + (backlogs[name] ?? 0), 0);
        },
      },
      disk: { freeBytes: () => process.freeDiskBytes, minFreeBytes: 128 * 2 ** 20 },
      clock: { ...process.machine.forProcess(), after: (ms, action) => clock.after(ms, () => whenAwake(action)) },
      nonce,
      log: {
        info() {},
        warn: ({ reason }) => reason && process.warnings.push(reason),
        error: ({ reason }) => process.errors.push(reason),
      },
      outage: () => undefined,
      reconnections: () => state.reconnections,
      async run(heldLease) {
        if (failsToRun.includes(heldLease.engine)) throw new Error("its store cannot be opened");
        if (loadMs > 0) await new Promise((resolve) => clock.after(loadMs, resolve));
        process.running.set(heldLease.engine, heldLease);
        return {
          url: `amqp://${engine}-process`,
          cost: () => ({ loadBytes: backlogs[heldLease.engine] ?? 0, cacheBytes: caches[heldLease.engine] ?? 0 }),
          stop: async () => void process.running.delete(heldLease.engine),
        };
      },
      onChanged() {},
    });
    await clock.until(leases.join().catch((error) => leases.leave().then(() => Promise.reject(error))));
    return Object.assign(process, {
      leases,
      engines: () => [...process.running.keys()].sort().join(""),
      freeze: () => Object.assign(process, { frozen: [] }),
      thaw() {
        const { frozen } = process;
        process.frozen = undefined;
        for (const action of frozen) action();
      },
    });
  }

  async function three() {
    const processes = [await start("A"), await start("B"), await start("C")];
    await clock.pass(2000);
    return processes;
  }
  return { clock, state, backlogs, caches, start, three };
}

export const enginesOf = (...processes) => processes.map((process) => process.engines()).sort();

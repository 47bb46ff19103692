import { setTimeout as sleep } from "node:timers/promises";
import type { Random } from "../simulation/random.ts";
import { type Deployment, MEMBERS, NATS_SERVERS, ROUTED_ENGINE } from "./deployment/deployment.ts";
import { CLIENTS, type LinkFault } from "./deployment/network.ts";
import type { History } from "./history.ts";
import { joinAndLeave, leaveAndRejoin, moveHomes } from "./membership-faults.ts";
import { loseStream, loseTail } from "./nats-data-loss.ts";

export interface Fault {
  readonly what: string;
  /** Faults that have a server in common run one after the other. */
  readonly servers?: readonly string[];
  readonly delays?: boolean;
  readonly removes?: string;
  /** Returns the function that repairs the fault. */
  inject(deployment: Deployment): Promise<() => unknown>;
}

const BROKERS = [...MEMBERS, ROUTED_ENGINE];
const othersThan = (name) => BROKERS.filter((other) => other !== name);

const stop = (signal: NodeJS.Signals, ...servers: string[]): Fault => ({
  what: `${signal} for ${servers}`,
  servers,
  async inject(deployment) {
    await Promise.all(servers.map((name) => deployment.serverOf(name).kill(signal)));
    return () => Promise.all(servers.map((name) => deployment.serverOf(name).start()));
  },
});

const freeze = (name: string): Fault => ({
  what: `SIGSTOP for ${name}`,
  servers: [name],
  delays: true,
  async inject(deployment) {
    deployment.serverOf(name).freeze();
    return () => deployment.serverOf(name).thaw();
  },
});

const drain = (name: string): Fault => ({
  what: `drain of ${name}`,
  servers: [name],
  async inject({ brokers }) {
    const callApi = (method) => brokers[name].callApi(`/api/engines/${name}/drain`, method);
    await callApi("POST");
    return () => callApi("DELETE");
  },
});

function networkFault(random: Random, one: string[], other: string[]): Fault {
  const kind = random.pick(["cut", "stall", "stall"] as const);
  const isOneWay = kind === "stall" && random.chance(0.3);
  const [from, to] = isOneWay && random.chance(0.5) ? [other, one] : [one, other];
  const linkFault: LinkFault = { kind, from, to, isOneWay };
  const endsInCut = kind === "stall" && random.chance(0.3);
  return {
    what: `${kind} ${isOneWay ? `from ${from} to` : `between ${from} and`} ${to}${endsInCut ? ", ending in a cut" : ""}`,
    delays: kind === "stall",
    async inject({ network }) {
      const repair = network.inject(linkFault);
      return () => {
        if (endsInCut) network.inject({ ...linkFault, kind: "cut" })();
        repair();
      };
    },
  };
}

/** Each is given a cluster member to affect. */
const FAULTS: ((random: Random, member: string) => Fault)[] = [
  (_, member) => stop("SIGKILL", member),
  (random) => stop("SIGKILL", random.pick(BROKERS)),
  (random) => stop("SIGTERM", random.pick(BROKERS)),
  (random) => freeze(random.pick(BROKERS)),
  (_, member) => freeze(member),
  (_, member) => drain(member),
  (random) => stop("SIGKILL", ...(random.chance(0.25) ? NATS_SERVERS : [random.pick(NATS_SERVERS)])),
  (random) => freeze(random.pick(NATS_SERVERS)),
  joinAndLeave,
  leaveAndRejoin,
  moveHomes,
  loseTail,
  (_, member) => loseStream(member),
  (random) => networkFault(random, [CLIENTS], [random.pick(BROKERS)]),
  (random, member) => networkFault(random, [member], [random.pick(othersThan(member))]),
  (random) => ((name) => networkFault(random, [name], othersThan(name)))(random.pick(BROKERS)),
  (random, member) => networkFault(random, random.chance(0.25) ? MEMBERS : [member], NATS_SERVERS),
  (random, member) => networkFault(random, [member], [...othersThan(member), ...NATS_SERVERS]),
];

/** Shorter than a lease, about as long as one, and longer than the commit timeout. */
const LENGTHS_MS = [
  [100, 3000],
  [4000, 9000],
  [4000, 9000],
  [10_000, 22_000],
];

/** The kinds are drawn without replacement, so that a run of three minutes has them all. They often overlap. */
export function planFaults(random: Random, durationMs: number) {
  const plan: { atMs: number; forMs: number; fault: Fault }[] = [];
  const remaining = [];
  for (let atMs = 3000; atMs < durationMs; atMs += random.between(500, 16_000)) {
    if (remaining.length === 0) remaining.push(...FAULTS);
    const [make] = remaining.splice(random.between(0, remaining.length - 1), 1);
    const [least, most] = random.pick(LENGTHS_MS);
    const forMs = Math.min(random.between(least, most), durationMs - atMs);
    plan.push({ atMs, forMs, fault: make(random, random.pick(MEMBERS)) });
  }
  return plan;
}

/** Resolves when the last fault has been repaired. */
export function injectFaults(plan: ReturnType<typeof planFaults>, deployment: Deployment, history: History) {
  const startedMs = performance.now();
  const latestOn = new Map<string, Promise<void>>();
  const play = async ({ atMs, forMs, fault }, predecessors) => {
    await Promise.all([sleep(atMs), ...predecessors]);
    const [id, what] = [history.newId("f"), `${fault.what}, for ${(forMs / 1000).toFixed(1)} s`];
    console.log(`${((performance.now() - startedMs) / 1000).toFixed(0).padStart(5)} s  ${what}`);
    history.record("fault", { id, what, delays: fault.delays, removes: fault.removes });
    const repair = await fault.inject(deployment);
    await sleep(forMs);
    await repair();
    history.record("repair", { id });
  };
  return Promise.all(
    plan.map((entry) => {
      const { servers = [] } = entry.fault;
      const predecessors = servers.map((name) => latestOn.get(name));
      const played = play(entry, predecessors);
      for (const name of servers) latestOn.set(name, played);
      return played;
    }),
  );
}

import { Peer } from "../../support/peer.ts";
import { HEARTBEAT } from "../../support/wire.ts";
import { SimulatedCluster } from "../cluster/simulated-cluster.ts";
import { CountingNetwork } from "./counting-network.ts";

const STEP_MS = 100;
const START_INTERVAL_MS = 10;
const MAX_WAIT_MS = 60_000;
const SETTLE_MS = 5000;
/** A multiple of the intervals of heartbeats and of renewals. */
const IDLE_SECONDS = 5;

const SETTINGS = { applications: { worker: { clientId: "worker-*" } } };

/** What a cluster of this size, with the default settings, sends when it has no messages to carry. */
export async function measureUpkeep(size: number) {
  const network = new CountingNetwork();
  const { clock } = network;
  const cluster = new SimulatedCluster(network, { delayMs: () => 1 });
  const processes = Array.from({ length: size }, (_, n) => cluster.add(`E${n + 1}`, SETTINGS));
  const isLinked = ({ engine, name }) => processes.every((other) => other.name === name || engine?.reaches(other.name));

  const until = async (condition: () => boolean) => {
    for (let leftMs = MAX_WAIT_MS; !condition(); leftMs -= STEP_MS) {
      if (leftMs <= 0) throw new Error(`${size} engines did not settle: ${cluster.problems[0] ?? condition}`);
      await clock.runAsync(STEP_MS);
    }
    await clock.runAsync(SETTLE_MS);
  };
  const totals = () => ({ ...network.counts, kvReads: cluster.kvCalls.read, kvWrites: cluster.kvCalls.write });
  const during = async (work: () => Promise<unknown>, per = 1) => {
    const before = totals();
    await work();
    return Object.fromEntries(Object.entries(totals()).map(([name, count]) => [name, (count - before[name]) / per]));
  };
  const idleSecond = () => during(() => clock.runAsync(IDLE_SECONDS * 1000), IDLE_SECONDS);

  for (const process of processes) {
    process.revive();
    await clock.runAsync(START_INTERVAL_MS);
  }
  await until(() => processes.every(isLinked));
  const withoutClients = await idleSecond();

  const victim = processes.at(-1);
  const takeover = await during(() => {
    victim.kill();
    return until(() => processes.slice(0, -1).every(isLinked) && cluster.processOf(victim.name));
  });
  victim.revive();
  await until(() => processes.every(isLinked));

  for (const process of processes) connectClient(process);
  await clock.runAsync(SETTLE_MS);
  const withClients = await idleSecond();

  if (cluster.problems.length > 0) throw new Error(cluster.problems[0]);
  return { withoutClients, takeover, withClients };
}

/** An instance of an application, which reads a queue that has a point on every engine, and a topic of its own. */
function connectClient(process) {
  const { clock, name } = process;
  const host = {
    serve: (transport) => process.serve(transport),
    clock: { run() {}, atEndOfTurn: (action) => clock.atEndOfTurn(action) },
  };
  const peer = new Peer(host, { containerId: `worker-${name}`, heartbeats: false });
  const beat = () => {
    if (peer.ended) return;
    peer.push(HEARTBEAT);
    clock.after(SETTLE_MS, beat);
  };
  peer.receiver("work");
  peer.receiver(`topic://news.${name}`);
  beat();
}

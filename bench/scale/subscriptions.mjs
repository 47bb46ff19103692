import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../dist/client/index.js";
import { startJetStream } from "../speed/brokers/nats.mjs";
import { startHomeward } from "../support/homeward.mjs";
import { seconds } from "./measures.mjs";

const ENGINES = ["A", "B", "C"];
const BATCH = 1000;
const FIFTHS = 5;
/** Longer than a lease, so that a takeover that the load has caused is seen. */
const LEASE_WAIT_MS = 8000;

/** Subscriptions on distinct topics, spread over three processes on NATS. */
export async function* subscriptions(share) {
  const count = 100_000 * share;
  const servers = await startJetStream();
  const brokers = [];
  for (const name of ENGINES)
    brokers.push(await startHomeward({ name, cluster: { nats: servers.url, monitor: servers.monitor } }));
  const statusAt = async ({ httpUrl }) => (await fetch(`${httpUrl}/api/status`)).json();
  while ((await statusAt(brokers[0])).length < ENGINES.length) await sleep(100);
  const epochs = async () =>
    (await statusAt(brokers[0])).map(({ hosting }) => hosting.epoch).reduce((sum, epoch) => sum + epoch);
  const epochsBefore = await epochs();
  const cpuSeconds = () => brokers.reduce((sum, broker) => sum + broker.cpuSeconds(), 0);
  const clients = await Promise.all(brokers.map(({ url }) => connect(url)));
  const clientAt = (index) => clients[index % clients.length];
  yield { what: "Subscriptions on distinct topics, over three processes", value: count };

  let received = 0;
  const subscribe = (index) => clientAt(index).subscribe(`prices.${index}`, () => void received++);
  const microsecondsEach = [];
  const subscribeAll = async () => {
    for (let fifth = 0; fifth < FIFTHS; fifth++) {
      const before = cpuSeconds();
      for (let first = (fifth * count) / FIFTHS; first < ((fifth + 1) * count) / FIFTHS; first += BATCH)
        await Promise.all(Array.from({ length: BATCH }, (_, offset) => subscribe(first + offset)));
      microsecondsEach.push((1e6 * (cpuSeconds() - before)) / (count / FIFTHS));
    }
  };
  yield { what: "Time to subscribe", value: await seconds(subscribeAll), unit: "s" };
  const [first, last] = [microsecondsEach[0], microsecondsEach.at(-1)];
  yield { what: "CPU of the three for each of the first fifth", value: first, unit: "µs" };
  yield { what: "The same for the last fifth", value: last, unit: "µs", atMost: Math.round(1.5 * first) };
  const most = Math.max(...brokers.map((broker) => broker.anonymousMiB()));
  yield { what: "Memory of the largest process", value: most, unit: "MiB" };

  const sampled = Array.from({ length: 1000 }, (_, index) => (index * count) / 1000);
  await Promise.all(sampled.map((index) => clientAt(index + 1).publish(`prices.${index}`, "")));
  for (let polls = 0; received < sampled.length && polls < 100; polls++) await sleep(100);
  yield { what: "Of 1,000 publications on another engine, those received", value: received, atLeast: sampled.length };

  const beforeClosing = cpuSeconds();
  await Promise.all(clients.map((client) => client.close()));
  await sleep(LEASE_WAIT_MS);
  const closing = (1e6 * (cpuSeconds() - beforeClosing)) / count;
  yield { what: "CPU for each when the three connections close", value: closing, unit: "µs" };
  yield { what: "Takeovers", value: (await epochs()) - epochsBefore, atMost: 0 };
  await Promise.all([...brokers.map((broker) => broker.stop()), servers.stop()]);
}

import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../dist/client/index.js";
import { startHomeward } from "../support/homeward.mjs";

/** V8 shrinks the heap with a few full collections, once, about 100 s after the process has fallen idle. */
const SETTLE_SECONDS = 150;
const IDLE_SECONDS = 60;

export async function* idleQueues(share) {
  const count = 10_000 * share;
  const broker = await startHomeward({ engines: 3 });
  const clients = await Promise.all(broker.urls.map((url) => connect(url)));
  const clientAt = (index) => clients[index % clients.length];
  const inBatches = async (action) => {
    for (let first = 0; first < count; first += 100)
      await Promise.all(Array.from({ length: 100 }, (_, offset) => action(first + offset)));
  };
  yield { what: "Queues with a responder each, on three engines", value: count };
  yield { what: "Memory before", value: broker.residentMiB(), unit: "MiB" };
  await inBatches((index) => clientAt(index).respond(`idle.${index}`, () => "awake"));

  await sleep(SETTLE_SECONDS * 1000);
  const before = broker.cpuSeconds();
  await sleep(IDLE_SECONDS * 1000);
  const value = (100 * (broker.cpuSeconds() - before)) / IDLE_SECONDS;
  yield { what: "CPU while they are idle", value, unit: "% of a core", atMost: 2 };
  yield { what: "Memory", value: broker.residentMiB(), unit: "MiB", atMost: 1000 };

  let answered = 0;
  await inBatches((index) =>
    clientAt(index + 1)
      .request(`idle.${index}`, "")
      .then(() => answered++),
  );
  yield { what: "Queues that then answer a call from another engine", value: answered, atLeast: count };
  await Promise.all(clients.map((client) => client.close()));
  await broker.stop();
}

import { setTimeout as sleep } from "node:timers/promises";
import { startHomeward } from "../support/homeward.mjs";
import { loadOn } from "../support/loads.mjs";

/** Long enough to take in the full collections with which V8 tidies up, which cost as much as a minute of heartbeats. */
const IDLE_SECONDS = 180;

export async function* connections(share) {
  const count = 10_000 * share;
  const broker = await startHomeward();
  yield { what: "Connections, each with a temporary queue", value: count };
  yield { what: "Memory before", value: broker.residentMiB(), unit: "MiB" };
  const load = await loadOn(broker.url, { connections: count });
  for (let calls = 0; calls < 3 * count; ) calls += (await load.run(200)).calls;
  yield { what: "Memory once each has made calls", value: broker.residentMiB(), unit: "MiB", atMost: 500 };

  const before = broker.cpuSeconds();
  await sleep(IDLE_SECONDS * 1000);
  const value = (100 * (broker.cpuSeconds() - before)) / IDLE_SECONDS;
  yield { what: "CPU while they are idle", value, unit: "% of a core", atMost: 5 };
  yield { what: "Memory afterwards", value: broker.residentMiB(), unit: "MiB", atMost: 500 };
  await load.close();
  await broker.stop();
}

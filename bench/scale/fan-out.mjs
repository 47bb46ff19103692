import { randomBytes } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { connect } from "../../dist/client/index.js";
import { startHomeward } from "../support/homeward.mjs";
import { launch, waitForLine } from "../support/processes.mjs";
import { peakMiB, slowestCallMs } from "./measures.mjs";

const SUBSCRIPTIONS = 300;
const SUBSCRIBERS = fileURLToPath(new URL("fan-out-subscribers.mjs", import.meta.url));
const MIB = 2 ** 20;
const SETTINGS = { maxMemory: "64 MiB" };
const TTL_MS = 5000;

export async function* fanOut() {
  let broker = await startHomeward(SETTINGS);
  const connectSubscribers = async () => {
    const launched = launch(process.execPath, [SUBSCRIBERS, broker.url, `${SUBSCRIPTIONS}`]);
    await waitForLine(launched, /connected/);
    return launched;
  };
  const restart = async () => {
    await broker.stop();
    broker = await startHomeward(SETTINGS, broker.folder);
  };
  let subscribers = await connectSubscribers();
  subscribers.child.stdin.end();
  await waitForLine(subscribers, /subscribed/);
  await subscribers.stop("SIGTERM");
  yield { what: "Durable subscriptions that get messages of 1 MiB", value: SUBSCRIPTIONS };

  yield* effectOf(broker, "one is published", () => publish(broker));
  yield { what: "The data folder", value: sizeOf(join(broker.folder, "data")) / MIB, unit: "MiB", atMost: 5 };

  await restart();
  subscribers = await connectSubscribers();
  yield* effectOf(broker, "all subscribe again at once after kill -9, and read it", async () => {
    subscribers.child.stdin.end();
    await waitForLine(subscribers, /received/);
  });

  subscribers.child.kill("SIGSTOP");
  yield* effectOf(broker, "ten are published, and no subscriber reads its socket", async () => {
    for (let count = 0; count < 10; count++) await publish(broker);
    await sleep(2000);
  });
  await subscribers.stop();

  await publish(broker, { ttl: TTL_MS });
  await restart();
  yield* effectOf(broker, "all copies of a stored one expire", () => sleep(TTL_MS));
  await broker.stop();
}

async function* effectOf(broker, event, work) {
  let memory;
  const value = await slowestCallMs(broker, async () => {
    memory = await peakMiB(broker, work);
  });
  yield { what: `Slowest small call while ${event}`, value, unit: "ms", atMost: 250 };
  yield { what: "Most memory meanwhile", value: memory, unit: "MiB", atMost: 250 };
}

async function publish(broker, options = {}) {
  const client = await connect(broker.url);
  await client.publish("news", randomBytes(MIB), { persistent: true, ...options });
  await client.close();
}

function sizeOf(folder) {
  return readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
}

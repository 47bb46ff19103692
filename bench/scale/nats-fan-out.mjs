import { randomBytes } from "node:crypto";
import { connect } from "../../dist/client/index.js";
import { startJetStream } from "../speed/brokers/nats.mjs";
import { startHomeward } from "../support/homeward.mjs";
import { peakMiB, slowestCallMs } from "./measures.mjs";

const SUBSCRIPTIONS = 300;
const MIB = 2 ** 20;

export async function* natsFanOut() {
  const servers = await startJetStream();
  const broker = await startHomeward({ cluster: { nats: servers.url, monitor: servers.monitor }, maxMemory: "64 MiB" });
  const client = await connect(broker.url);
  for (let index = 0; index < SUBSCRIPTIONS; index++)
    await (await client.subscribe("news", () => {}, { durable: true, name: `reader-${index}` })).close();
  yield { what: "Durable subscriptions on NATS that get one message of 1 MiB", value: SUBSCRIPTIONS };

  const storedMiB = async () => (await (await fetch(`${servers.monitor[0]}/jsz`)).json()).bytes / MIB;
  const before = await storedMiB();
  let memory;
  const publish = async () => {
    memory = await peakMiB(broker, () => client.publish("news", randomBytes(MIB), { persistent: true }));
  };
  yield { what: "Slowest small call meanwhile", value: await slowestCallMs(broker, publish), unit: "ms", atMost: 250 };
  yield { what: "Most memory", value: memory, unit: "MiB", atMost: 400 };
  yield { what: "Stored on each NATS server", value: (await storedMiB()) - before, unit: "MiB", atLeast: 1, atMost: 5 };
  await client.close();
  await Promise.all([broker.stop(), servers.stop()]);
}

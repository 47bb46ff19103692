import { setTimeout as delay } from "node:timers/promises";
import { connect } from "../../dist/client/index.js";
import { startJetStream } from "../speed/brokers/nats.mjs";
import { startHomeward } from "../support/homeward.mjs";
import { repeat } from "../support/loads.mjs";
import { seconds } from "./measures.mjs";

const BODY_BYTES = 8 * 1024;

/** A backlog of eight times `maxMemory` on engine A, whose process is then killed. */
export async function* natsBacklog(share) {
  const count = Math.round((share * 2 ** 30) / BODY_BYTES);
  const servers = await startJetStream();
  const cluster = { nats: servers.url, monitor: servers.monitor };
  const start = (name) => startHomeward({ name, cluster, maxMemory: "128 MiB" });
  const [holder, survivor] = [await start("A"), await start("B")];
  yield { what: "Persistent 8 KiB messages waiting on NATS", value: count };

  let client = await connect(holder.url);
  let sent = 0;
  const send = () => client.send("deep@A", Buffer.alloc(BODY_BYTES, `${sent++} `), { persistent: true });
  yield* memoryOf(holder, "while they came", () => repeat(count, 500, send));
  await client.close();

  client = await connect(survivor.url);
  const received = new Set();
  const untilReceived = async (goal) => {
    while (received.size < goal) await delay(20);
  };
  const takeOver = async () => {
    await holder.stop();
    const receive = ({ body }) => received.add(Number.parseInt(Buffer.from(body.subarray(0, 10)), 10));
    await client.consume("deep", receive, { concurrency: 1000 });
    await untilReceived(1);
  };
  let servedAfter;
  yield* memoryOf(survivor, "of the survivor while it took over", async () => {
    servedAfter = await seconds(takeOver);
  });
  yield { what: "From kill -9 to the first message", value: servedAfter, unit: "s", atMost: 30 };
  yield* memoryOf(survivor, "while it delivered them all", () => untilReceived(count));
  await client.close();
  await Promise.all([survivor.stop(), servers.stop()]);
}

async function* memoryOf(broker, when, work) {
  let [anonymous, resident] = [0, 0];
  const timer = setInterval(() => {
    anonymous = Math.max(anonymous, broker.anonymousMiB());
    resident = Math.max(resident, broker.residentMiB());
  }, 50);
  await work().finally(() => clearInterval(timer));
  yield { what: `Most memory ${when}`, value: anonymous, unit: "MiB", atMost: 400 };
  yield { what: "The same, with the cache's mapped pages", value: resident, unit: "MiB" };
}

import { connect } from "../../dist/client/index.js";
import { startHomeward } from "../support/homeward.mjs";
import { repeat, shareOfIdle } from "../support/loads.mjs";
import { peakMiB, seconds, slowestCallMs } from "./measures.mjs";

const BODY = Buffer.alloc(1024, ".");

export async function* backlog(share) {
  const count = 1_000_000 * share;
  let broker = await startHomeward();
  yield { what: "Persistent 1 KiB messages waiting", value: count };
  yield { what: "Memory before", value: broker.anonymousMiB(), unit: "MiB" };

  let client = await connect(broker.url);
  const fill = () => repeat(count, 900, () => client.send("deep", BODY, { persistent: true }));
  yield { what: "Most memory while they came", value: await peakMiB(broker, fill), unit: "MiB", atMost: 400 };
  await client.close();

  for (const persistent of [false, true]) {
    const value = 100 * (await shareOfIdle(broker, startHomeward, { persistent }));
    const what = `Speed of ${persistent ? "persistent" : "non-persistent"} calls on another queue`;
    yield { what, value, unit: "% of an empty broker's", atLeast: 80 };
  }
  yield { what: "Memory after those calls", value: broker.anonymousMiB(), unit: "MiB", atMost: 400 };

  await broker.stop();
  const restart = async () => {
    broker = await startHomeward({}, broker.folder);
    client = await connect(broker.url);
    for await (const _ of client.browse("deep")) break;
  };
  yield {
    what: "From a start after kill -9 to the first message",
    value: await seconds(restart),
    unit: "s",
    atMost: 10,
  };
  yield { what: "Memory then", value: broker.anonymousMiB(), unit: "MiB", atMost: 400 };

  for (const [what, selector] of [
    ["a selector looks through them", "JMSPriority > 8"],
    ["they are indexed for a selector", "JMSCorrelationID = 'none'"],
  ]) {
    const search = async () => {
      for await (const _ of client.browse("deep", { selector })) break;
    };
    yield {
      what: `Slowest small call while ${what}`,
      value: await slowestCallMs(broker, search),
      unit: "ms",
      atMost: 250,
    };
  }
  const purge = () => client.purge("deep");
  yield {
    what: "Slowest small call while they are purged",
    value: await slowestCallMs(broker, purge),
    unit: "ms",
    atMost: 250,
  };
  await client.close();
  await broker.stop();
}

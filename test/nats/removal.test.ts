import { expect, test } from "vitest";
import { spawnBroker } from "../support/broker-process.ts";
import { homeward } from "../support/processes.ts";
import { clientOf } from "../support/socket-broker.ts";
import { startNats } from "./nats-servers.ts";
import { inspect } from "./nats-support.ts";
import { drainOf, flagsFor, keepSending } from "./processes.ts";

test("the senior is removed under load: its stream and lease go, its process ends, and its name joins afresh", async () => {
  const nats = await startNats(1);
  const flags = (name) => flagsFor(name, nats, { queues: { q: { engines: ["A"] } } });
  const A = await spawnBroker(...flags("A"));
  const B = await spawnBroker(...flags("B"));
  const { streams } = await inspect([nats.url]);
  const inNats = async () => {
    const names = await streams.names().next();
    const bucket = names.find((name) => name.startsWith("KV_"));
    const { subjects } = (await streams.info(bucket, { subjects_filter: ">" })).state;
    return [...names, ...Object.keys(subjects)];
  };
  const before = await inNats();
  const client = await clientOf(B.url);
  const stream = keepSending(client, "q");
  await stream.more(200);

  const { code, stdout } = await homeward(["remove", "A", "--admin", A.httpUrl]);
  expect({ code, last: stdout.trimEnd().split("\n").at(-1) }).toEqual({
    code: 0,
    last: "Engine A has been removed. Addresses and definitions that name it now mean B.",
  });
  await stream.more(50);
  await stream.stop();
  await expect.poll(() => A.child.exitCode).toBe(0);
  const after = await inNats();
  expect(before.filter((name) => !after.includes(name))).toEqual([
    expect.stringMatching(/^homeward-homeward-A-/),
    expect.stringMatching(/^\$KV\..*\.engine-A-/),
  ]);

  const restarted = await homeward(["start", "--port", "0", "--http-port", "0", "--memory", ...flags("A")]);
  expect(restarted).toMatchObject({ code: 1, stderr: expect.stringContaining("start once with --start-empty") });
  const afresh = await spawnBroker(...flags("A"), "--start-empty");
  const bodies = await drainOf(await clientOf(afresh.url), "q", stream.accepted);
  expect(bodies).toHaveLength(stream.accepted.length);
});

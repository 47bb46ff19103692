import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { reserveStreamOf, streamOf } from "../../src/cluster/nats/names.ts";
import { spawnBroker } from "../support/broker-process.ts";
import { clientOf } from "../support/socket-broker.ts";
import { startNats } from "./nats-servers.ts";
import { inspect } from "./nats-support.ts";
import { flagsFor } from "./processes.ts";

const LIMIT_BYTES = 24 * 2 ** 20;
const PADDING = randomBytes(5000).toString("hex");
const VARZ = '"$SYS.REQ.SERVER.PING.VARZ"';
const CLUSTER = "homeward";

/** NATS with room for `LIMIT_BYTES` on each replica. An `unreported` server does not say what its limit is. */
async function smallNats(count, limit) {
  const configOf = ({ name, port, routePort, folder }, all) => `
    server_name: ${name}
    listen: 127.0.0.1:${port}
    jetstream {
      store_dir: ${JSON.stringify(folder)}
      sync_interval: always
      ${["server", "unreported"].includes(limit) ? `max_file_store: ${LIMIT_BYTES}` : ""}
    }
    accounts {
      APP {
        jetstream: ${limit === "account" ? `{ max_file: ${count * LIMIT_BYTES} }` : "enabled"}
        users: [{ user: app }]
        ${limit === "unreported" ? "" : `imports: [{ service: { account: SYS, subject: ${VARZ} } }]`}
      }
      SYS { exports: [{ service: ${VARZ}, response_type: stream }] }
    }
    system_account: SYS
    no_auth_user: app
    ${count > 1 ? `cluster { name: test, listen: 127.0.0.1:${routePort}, routes: [${all.map((each) => `"nats://127.0.0.1:${each.routePort}"`)}] }` : ""}`;
  const nats = await startNats(count, { configOf });
  const manager = await inspect(nats.urls);
  const settings = { cluster: { name: CLUSTER }, ...(limit === "unreported" && { allow: "unsynced-nats" }) };
  const start = async (name) => {
    const stream = streamOf(CLUSTER, name);
    if (limit === "stream")
      await manager.streams.add({
        name: stream.name,
        subjects: [stream.subject],
        max_bytes: LIMIT_BYTES,
        num_replicas: count,
      });
    const process = await spawnBroker(...flagsFor(name, nats, settings));
    const health = async () => JSON.stringify(await (await fetch(`${process.httpUrl}/healthz`)).json());
    return { ...process, health, client: await clientOf(process.url) };
  };
  const reserveBytes = () =>
    manager.streams.info(reserveStreamOf(CLUSTER).name).then(
      ({ state }) => state.bytes,
      () => 0,
    );
  return { manager, start, reserveBytes };
}

/** Sends in bursts until a whole burst is refused, or `maxCount` are accepted. Returns the accepted ids and the refusals. */
async function fill(client, address, { maxCount = Infinity, ...options } = {}) {
  const [accepted, refusals] = [[], new Set()];
  for (let count = 0, before = -1; accepted.length > before && accepted.length < maxCount; ) {
    before = accepted.length;
    const send = (id) =>
      client.send(address, `${id} ${PADDING}`, options).then(
        () => accepted.push(id),
        ({ message }) => refusals.add(message),
      );
    await Promise.all(Array.from({ length: 100 }, () => send(`${address}-${count++}`)));
  }
  return { accepted: accepted.sort(), refusals: [...refusals] };
}

/** The ids that come from a queue, once there are as many as expected. */
async function idsIn(client, address, count) {
  const ids = [];
  const consumer = await client.consume(address, ({ body }) => ids.push(body.split(" ")[0]), { concurrency: 50 });
  await expect.poll(() => ids.length).toBeGreaterThanOrEqual(count);
  await consumer.close();
  return ids.sort();
}

async function expectRoomAgain({ client, health }) {
  await expect.poll(health).toBe('{"status":"ok"}');
  // An attempt may come before trimming has ended. What it stored is consumed, or no later one would fit.
  const refusalOfFiveMegabytes = async () => {
    const address = `later-${performance.now()}@A`;
    const { accepted, refusals } = await fill(client, address, { maxCount: 500 });
    await idsIn(client, address, accepted.length);
    return refusals[0];
  };
  await expect.poll(refusalOfFiveMegabytes, { interval: 1000 }).toBeUndefined();
}

test.each([
  ["stream", 1],
  ["account", 1],
  ["server", 3],
])(
  "an engine that fills the %s of %i replicas refuses sends, is taken over, and has room again once they are consumed",
  async (limit, count) => {
    const { start } = await smallNats(count, limit);
    const [a, b] = [await start("A"), await start("B")];
    await b.client.send("forgotten@B", "old");
    const { accepted, refusals } = await fill(b.client, "jobs@B");
    expect(accepted.length * PADDING.length).toBeGreaterThan(LIMIT_BYTES / 2);
    expect(refusals).not.toEqual([]);
    for (const refusal of refusals) expect(refusal).toMatch(new RegExp(`NATS is out of space: (the )?${limit} `));
    expect([...a.logs, ...b.logs].filter(({ msg }) => /lease|NATS is full/.test(msg))).toEqual([]);

    await b.stop("SIGKILL");
    expect(await idsIn(a.client, "jobs@B", accepted.length)).toEqual(accepted);
    await expectRoomAgain(a);
    await expect.poll(async () => (await fill(a.client, "more@B", { maxCount: 300 })).refusals).toEqual([]);
    expect(await idsIn(a.client, "forgotten@B", 1)).toEqual(["old"]);
  },
);

test("after a restart on a NATS that is full of requests, each gets one persistent reply", async () => {
  const { start } = await smallNats(1, "server");
  const first = await start("A");
  const { accepted } = await fill(first.client, "quotes", { replyTo: "replies" });
  await first.stop("SIGTERM");
  const { client, health } = await start("A");
  expect(await health()).toContain("NATS is out of space");

  let runs = 0;
  const echo = ({ body }) => {
    runs++;
    return body;
  };
  await client.respond("quotes", echo, { concurrency: 20 });
  await expect.poll(() => runs).toBeGreaterThanOrEqual(accepted.length);
  expect([await idsIn(client, "replies", accepted.length), runs]).toEqual([accepted, accepted.length]);
});

test.each([
  ["server", 3],
  ["account", 1],
])("when something else fills the %s of %i replicas, the reserve lets consumers go on", async (limit, count) => {
  const { manager, start, reserveBytes } = await smallNats(count, limit);
  const a = await start("A");
  await a.client.send("forgotten", "old");
  const { accepted } = await fill(a.client, "jobs", { maxCount: 1500 });
  await expect.poll(reserveBytes).toBeGreaterThan(2 ** 20);
  await manager.streams.add({ name: "other", num_replicas: count });
  const publisher = manager.jetstream();
  const publish = () => publisher.publish("other", Buffer.alloc(2 ** 15));
  const isFull = async () =>
    (await reserveBytes()) === 0 ||
    publish().then(
      () => false,
      () => true,
    );
  await expect.poll(isFull, { interval: 1 }).toBe(true);

  await expect.poll(a.health).toContain("NATS is out of space");
  expect(await idsIn(a.client, "jobs", accepted.length)).toEqual(accepted);
  await expectRoomAgain(a);
  await expect.poll(reserveBytes).toBeGreaterThan(2 ** 20);
});

test("a server that does not report its limit is filled once, and consuming frees it", async () => {
  const { start } = await smallNats(3, "unreported");
  const a = await start("A");
  await a.client.send("forgotten", "old");
  const { accepted, refusals } = await fill(a.client, "jobs");
  expect(refusals).not.toEqual([]);
  for (const refusal of refusals) expect(refusal).toContain("NATS is out of space");
  expect(await idsIn(a.client, "jobs", accepted.length)).toEqual(accepted);
  await expectRoomAgain(a);
});

test("an idle process frees the reserve when another program has filled NATS and its renewals are refused", async () => {
  const { manager, start, reserveBytes } = await smallNats(1, "unreported");
  await start("A");
  expect(await reserveBytes()).toBeGreaterThan(0);
  await manager.streams.add({ name: "other", subjects: ["other"] });
  const isStored = (size) =>
    manager
      .jetstream()
      .publish("other", randomBytes(size))
      .then(Boolean, () => false);
  for (const size of [2 ** 18, 2 ** 12, 2 ** 6]) while ((await reserveBytes()) > 0 && (await isStored(size)));
  await expect.poll(reserveBytes).toBe(0);
});

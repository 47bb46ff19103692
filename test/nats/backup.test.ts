import { connect } from "@nats-io/transport-node";
import { expect, onTestFinished, test } from "vitest";
import { spawnBroker } from "../support/broker-process.ts";
import { times } from "../support/scene.ts";
import { clientOf } from "../support/socket-broker.ts";
import { startNats } from "./nats-servers.ts";
import { inspect } from "./nats-support.ts";
import { drainOf, flagsFor } from "./processes.ts";

const PATIENT = { timeout: 30_000 };

async function natsClient(servers) {
  const client = await connect({ servers });
  onTestFinished(() => client.close());
  return client;
}

async function ask(client, subject, payload) {
  const { data } = await client.request(subject, payload, PATIENT);
  const answer = data.length > 0 ? JSON.parse(Buffer.from(data).toString()) : {};
  expect(answer.error).toBeUndefined();
  return answer;
}

/** Through the server's snapshot API, as NATS's own command line does. */
async function snapshotOf(client, stream) {
  const inbox = client.subscribe(`snapshot.${stream}`);
  const request = JSON.stringify({ deliver_subject: inbox.getSubject() });
  const { config, state } = await ask(client, `$JS.API.STREAM.SNAPSHOT.${stream}`, request);
  const chunks = [];
  for await (const chunk of inbox) {
    if (chunk.data.length === 0) break;
    chunks.push(Buffer.from(chunk.data));
    chunk.respond();
  }
  return { config, state, chunks };
}

async function restore(client, { config, state, chunks }) {
  const answer = await ask(client, `$JS.API.STREAM.RESTORE.${config.name}`, JSON.stringify({ config, state }));
  for (const chunk of [...chunks, Buffer.alloc(0)]) await ask(client, answer.deliver_subject, chunk);
}

test("a cluster comes back on a new NATS server from snapshots of its streams", async () => {
  const start = (nats) => Promise.all(["A", "B"].map((name) => spawnBroker(...flagsFor(name, nats))));
  const lost = await startNats();
  const running = await start(lost);
  const bodies = times(40, (n) => `order ${n}`);
  const senders = await Promise.all(running.map(({ url }) => clientOf(url)));
  await Promise.all(bodies.map((body, n) => senders[n % 2].send(`orders@${"AB"[n % 2]}`, body)));

  const names = await (await inspect(lost.urls)).streams.names().next();
  const streams = names.filter((name) => /^(KV_)?homeward-/.test(name));
  expect(streams).toHaveLength(3);
  const source = await natsClient(lost.urls);
  const snapshots = [];
  // The bucket sorts first, so no lease is newer than its store.
  for (const stream of streams.sort()) snapshots.push(await snapshotOf(source, stream));
  await Promise.all([...running.map(({ stop }) => stop()), lost.kill()]);

  const fresh = await startNats();
  const target = await natsClient(fresh.urls);
  for (const snapshot of snapshots) await restore(target, snapshot);
  const [restored] = await start(fresh);
  expect((await drainOf(await clientOf(restored.url), "orders", bodies)).sort()).toEqual(bodies.sort());
});

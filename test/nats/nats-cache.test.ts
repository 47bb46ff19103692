import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { spawnBrokerUnder } from "../support/broker-process.ts";
import { homeward, scratchFolder } from "../support/processes.ts";
import { clientOf } from "../support/socket-broker.ts";
import { startNats } from "./nats-servers.ts";
import { drainOf, flagsFor } from "./processes.ts";

/** A limit on the size of files is the full disk that any user can make. */
const CRAMPED = ["sh", "-c", 'ulimit -f 8192; exec "$@" 2>/dev/null', "sh"];
const bodyOf = (index) => String(index).padEnd(50_000);

async function site(settings = {}) {
  const [nats, data] = [await startNats(), scratchFolder()];
  const flagsOf = (name) => [...flagsFor(name, nats, { maxMemory: "16 MiB", ...settings }), "--data", data];
  return { data, flagsOf, start: (name, wrapper = []) => spawnBrokerUnder(wrapper, ...flagsOf(name)) };
}

test("a backlog of three times maxMemory is taken over by a process that shares the folder, which stays empty", async () => {
  const { data, start } = await site();
  const [a, b] = [await start("A"), await start("B")];
  const client = await clientOf(a.url);
  const bodies = Array.from({ length: 1000 }, (_, index) => bodyOf(index));
  // All at once, the sends that wait for a slow commit could fill `maxMemory` by themselves.
  for (let at = 0; at < bodies.length; at += 50)
    await Promise.all(bodies.slice(at, at + 50).map((body) => client.send("deep@A", body)));
  await a.stop("SIGKILL");
  expect(await drainOf(await clientOf(b.url), "deep", bodies)).toHaveLength(bodies.length);
  await b.stop("SIGKILL");
  expect(readdirSync(data)).toEqual([]);
});

test("a full cache disk refuses sends with the cause, loses nothing, and takes sends again after consuming", async () => {
  const { start } = await site();
  const a = await start("A", CRAMPED);
  const client = await clientOf(a.url);
  let accepted = [];
  const send = (body = bodyOf(accepted.length)) =>
    client.send("orders", body).then(
      () => void accepted.push(body),
      (error) => error,
    );
  const fill = async () => {
    let refusal: Error | undefined;
    while (refusal === undefined) refusal = await send();
    expect(refusal.message).toMatch(/could not be stored: the cache in .* cannot be written: the disk is full/);
    expect(accepted.length).toBeGreaterThan(40);
  };
  await fill();
  expect((await fetch(`${a.httpUrl}/healthz`)).status).toBe(503);
  expect(await drainOf(client, "orders", accepted)).toHaveLength(accepted.length);
  accepted = [];
  await expect.poll(send).toBeUndefined();
  await fill();

  await a.stop("SIGKILL");
  const roomy = await start("A");
  expect(await drainOf(await clientOf(roomy.url), "orders", accepted)).toHaveLength(accepted.length);
});

test("minFreeDisk applies to the cache's disk", async () => {
  const { start } = await site({ minFreeDisk: "1000000 GiB" });
  const client = await clientOf((await start("A")).url);
  await expect(client.send("orders", "tea")).rejects.toThrow(/out of space: the disk has .* free \(minFreeDisk/);
});

test("a process whose data folder cannot hold a cache does not start, and says why", async () => {
  const { data, flagsOf } = await site();
  const file = join(data, "file");
  writeFileSync(file, "");
  const { code, stdout, stderr } = await homeward([
    "start",
    "--port",
    "0",
    "--http-port",
    "0",
    ...flagsOf("A"),
    "--data",
    join(file, "data"),
  ]);
  expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("part of its path is a file")]);
});

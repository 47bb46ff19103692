import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LEASE_MS } from "../../src/cluster/membership/held-lease.ts";
import { spawnBroker, spawnBrokerUnder } from "../support/broker-process.ts";
import { scratchFolder } from "../support/processes.ts";
import { clientOf } from "../support/socket-broker.ts";
import { startNats } from "./nats-servers.ts";
import { flagsFor } from "./processes.ts";

/** At the first signal the event loop stands still for longer than a lease, and at the second for ever. */
const STALLS = `
  const stallsMs = [${LEASE_MS + 2500}, Infinity];
  process.on("SIGUSR2", () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, stallsMs.shift());
    console.log('{"msg":"awake"}');
  });`;

test("a process keeps its engine through a long turn of its event loop, and loses it if that never ends", async () => {
  const nats = await startNats(1);
  const preload = join(scratchFolder(), "stalls.cjs");
  writeFileSync(preload, STALLS);
  const A = await spawnBrokerUnder(["env", `NODE_OPTIONS=--require ${preload}`], ...flagsFor("A", nats));
  const B = await spawnBroker(...flagsFor("B", nats));
  const hasLogged = ({ logs }, start) => logs.some(({ msg }) => msg.startsWith(start));

  A.child.kill("SIGUSR2");
  await expect.poll(() => hasLogged(A, "awake")).toBe(true);
  await (await clientOf(A.url)).send("orders@A", "tea", { persistent: true });
  expect(hasLogged(B, "standing in")).toBe(false);

  A.child.kill("SIGUSR2");
  await expect.poll(() => hasLogged(B, "standing in")).toBe(true);
  const bodies = [];
  await (await clientOf(B.url)).consume("orders", ({ body }) => bodies.push(body));
  await expect.poll(() => bodies).toEqual(["tea"]);
});

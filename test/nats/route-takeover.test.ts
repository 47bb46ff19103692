import { expect, test } from "vitest";
import { routeOf } from "../server/routed.ts";
import { spawnBroker } from "../support/broker-process.ts";
import { clientOf } from "../support/socket-broker.ts";
import { startNats } from "./nats-servers.ts";
import { flagsFor } from "./processes.ts";

test("a route with the URLs of two processes follows its engine when that one's process is killed", async () => {
  const nats = await startNats(1);
  const settings = { queues: { quotes: { global: true } } };
  const a = await spawnBroker(...flagsFor("A", nats, settings));
  const b = await spawnBroker(...flagsFor("B", nats, settings));
  const branch = await spawnBroker("--name", "branch", "--memory", "--route", `A=${a.url},${b.url}`);
  const route = () => routeOf({ get: async (path) => (await fetch(branch.httpUrl + path)).json() });
  await (await clientOf(b.url)).respond("quotes", ({ body }) => `re ${body}`);
  const caller = await clientOf(branch.url);
  const call = async (body) => (await caller.request("quotes@A", body, { timeout: 30_000 })).body;
  expect(await call("tea")).toBe("re tea");
  expect(await route()).toMatchObject({ state: "up", url: a.url });

  await a.stop("SIGKILL");
  await expect.poll(route).toMatchObject({ state: "down" });
  expect(await call("cocoa")).toBe("re cocoa");
  expect(await route()).toMatchObject({ state: "up", url: b.url });
});

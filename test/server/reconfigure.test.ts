import { describe, expect, test } from "vitest";
import { httpOf } from "../admin/support.ts";
import { socketBroker } from "../support/socket-broker.ts";
import { eventually, routeIsUp, routeOf } from "./routed.ts";

describe.each([1, 2])("a running broker of %d engines", (engines) => {
  test("takes new definitions, and keeps the changes made through the API", async () => {
    const broker = await socketBroker({ engines, logLevel: "silent", queues: { jobs: { maxMessages: 5 }, old: {} } });
    await httpOf(broker)("PUT", "/api/definitions/queues/added", { json: {} });
    const jobs = { maxMessages: 1, scope: "local" };
    await broker.applyDefinitions({ queues: { jobs } });
    const client = await broker.connect();
    await client.send("jobs", "one");
    await expect(client.send("jobs", "two")).rejects.toMatchObject({ code: "queue-full" });

    await expect(broker.applyDefinitions({ queues: { jobs: { maxMessage: 1 } } })).rejects.toThrow(/maxMessages\?/);
    await expect(broker.applyDefinitions({ aliases: { added: { queue: "jobs" } } })).rejects.toThrow(/has this name/);
    expect((await broker.get("/api/definitions")).queues).toEqual({ jobs, added: {} });
  });
});

test("a running broker gains a route, refuses a bad one, and loses it", async () => {
  const a = await socketBroker({ logLevel: "silent" });
  const b = await socketBroker({ name: "B", logLevel: "silent" });
  await b.applyRoutes({ A: { url: a.url } });
  await routeIsUp(b);
  await expect(b.applyRoutes({ B: { url: a.url } })).rejects.toThrow(/is called B itself/);
  expect(await routeOf(b)).toMatchObject({ state: "up", url: a.url });
  await b.applyRoutes({});
  expect(await routeOf(b)).toBeUndefined();
  await eventually(() => routeOf(a)).toMatchObject({ state: "down", problem: "the route was removed" });
});

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../support/processes.ts";
import { take } from "../support/socket-broker.ts";
import { httpBroker, usersOf } from "./support.ts";

const QUEUES = "/api/definitions/queues";
const ALIASES = "/api/definitions/aliases";

describe.each([1, 3])("with %i engines", (engines) => {
  const last = "ABC"[engines - 1];
  const start = (options) => httpBroker({ engines, logLevel: "error", ...options });

  test("a queue's new options and a new alias hold at once", async () => {
    const { http, on, get } = await start({ autoCreate: false });
    const client = await on(last);
    expect(
      (await http("PUT", `${QUEUES}/jobs`, { json: { maxMessages: 1, expiry: "5m", scope: "local" } })).status,
    ).toBe(200);
    await http("PUT", `${ALIASES}/chores`, { json: { queue: "jobs" } });
    await client.send("chores", "sweep");
    await expect(client.send("jobs", "dust")).rejects.toMatchObject({ code: "queue-full" });
    expect(await get("/api/definitions")).toEqual({
      queues: { jobs: { maxMessages: 1, expiry: 300_000, scope: "local" } },
      topics: {},
      aliases: { chores: { queue: "jobs" } },
      applications: {},
    });
  });

  test("changes beat an unchanged configuration after a restart, until it is told to redefine", async () => {
    const options = { data: scratchFolder(), queues: { jobs: { maxMessages: 5 }, old: {} } };
    const first = await start(options);
    await Promise.all([
      first.http("PUT", `${QUEUES}/jobs`, { json: { maxMessages: 1, scope: "local" } }),
      first.http("PUT", `${ALIASES}/chores`, { json: { queue: "jobs" } }),
      first.http("DELETE", `${QUEUES}/old`),
    ]);
    await first.close();

    const second = await start(options);
    expect((await second.get("/api/definitions")).queues).toEqual({ jobs: { maxMessages: 1, scope: "local" } });
    const client = await second.on(last);
    await client.send("chores", "sweep");
    await expect(client.send("jobs", "dust")).rejects.toMatchObject({ code: "queue-full" });
    await client.close();
    await second.close();

    await (await start({ ...options, cluster: { redefine: true } })).close();
    expect((await (await start(options)).get("/api/definitions")).queues).toEqual(options.queues);
  });

  test("deleting a definition discards no message", async () => {
    const options = { data: scratchFolder(), autoCreate: false, queues: { jobs: { engines: [last] } } };
    const first = await start(options);
    const client = await first.on(last);
    await client.send("jobs", "sweep");
    await client.close();
    await first.http("DELETE", `${QUEUES}/jobs`);
    await first.close();
    const second = await start(options);
    expect(await second.depths("jobs")).toEqual({ [last]: 1 });
    expect(await take(await second.on(last), `jobs@${last}`)).toMatchObject([{ body: "sweep" }]);
  });
});

test.each([
  ["PUT", `${QUEUES}/jobs`, { expirey: "5m" }, 400, "did you mean expiry?"],
  ["PUT", `${QUEUES}/jobs`, { engines: ["Z"] }, 400, "there is no engine Z"],
  ["PUT", `${QUEUES}/jobs`, [], 400, "body"],
  ["PUT", `${QUEUES}/$sys.mine`, {}, 400, "belong to the broker"],
  ["PUT", `${QUEUES}/chores`, {}, 400, "a queue has this name already"],
  ["PUT", `${ALIASES}/tasks`, {}, 400, "queue is missing"],
  ["PUT", `${ALIASES}/tasks`, { queue: "chores" }, 400, "an alias itself"],
  ["PUT", `${ALIASES}/busy`, { queue: "jobs" }, 409, "holds messages"],
  ["DELETE", `${QUEUES}/constructor`, undefined, 404, "not among the defined queues"],
])("%s %s with %j is refused, and changes nothing", async (method, path, json, status, error) => {
  const { http, get, connect } = await httpBroker({ aliases: { chores: { queue: "jobs" } } });
  await (await connect()).send("busy", "sweep");
  const before = await get("/api/definitions");
  expect(await http(method, path, { json })).toMatchObject({ status, body: { error: expect.stringContaining(error) } });
  expect(await get("/api/definitions")).toEqual(before);
});

test("a change that cannot be stored is not applied", async () => {
  const data = scratchFolder();
  const { http, get } = await httpBroker({ data });
  mkdirSync(join(data, "definitions.json.new"));
  expect((await http("PUT", `${QUEUES}/jobs`, { json: {} })).status).toBe(503);
  expect((await get("/api/definitions")).queues).toEqual({});
});

test("stored changes that are damaged, or conflict with a new configuration, stop the start with the cure", async () => {
  const data = scratchFolder();
  const first = await httpBroker({ data });
  await first.http("PUT", `${QUEUES}/jobs`, { json: {} });
  await first.close();
  await expect(httpBroker({ data, aliases: { jobs: { queue: "work" } } })).rejects.toThrow(/conflict.*--redefine/);
  writeFileSync(join(data, "definitions.json"), "{");
  await expect(httpBroker({ data })).rejects.toThrow(/cannot read.*--redefine/);
});

test("a change takes admin for the name, and for an alias's queue", async () => {
  const users = usersOf({ ops: { admin: ["shop.*"] } });
  const { as } = await httpBroker({ users, queues: { payroll: {} }, aliases: { "shop.pay": { queue: "payroll" } } });
  const put = async (path, json) => (await as("ops")("PUT", path, { json })).status;
  expect(await put(`${QUEUES}/shop.orders`, {})).toBe(200);
  expect(await put(`${QUEUES}/shop.%3E`, {})).toBe(403);
  expect(await put(`${ALIASES}/shop.new`, { queue: "shop.orders" })).toBe(200);
  expect(await put(`${ALIASES}/shop.new`, { queue: "payroll" })).toBe(403);
  expect(await put(`${ALIASES}/shop.pay`, { queue: "shop.orders" })).toBe(403);
  expect((await as("ops")("GET", "/api/definitions")).body.queues).toEqual({ "shop.orders": {} });
});

import { describe, expect, test } from "vitest";
import { httpOf } from "../admin/support.ts";
import { socketBroker } from "../support/socket-broker.ts";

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

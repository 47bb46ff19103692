import { expect, test } from "vitest";
import { homeward, scratchFolder } from "../support/processes.ts";
import { clientOf, socketBroker, take } from "../support/socket-broker.ts";

test("remove empties the last engine of one process, which then starts with fewer, and says why it refuses another", async () => {
  const options = { data: scratchFolder(), logLevel: "silent", queues: { q: { scope: "local" } } };
  const broker = await socketBroker({ engines: 3, ...options });
  const remove = (...args) => homeward(["remove", ...args, "--admin", broker.httpUrl]);
  const client = await clientOf(broker.urls[0]);
  await client.send("q@C", "kept");

  const [refused, removed] = await Promise.all([remove("A"), remove("C", "--json")]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/remove "[BC]" first/) });
  expect(removed.code).toBe(0);
  expect(JSON.parse(removed.stdout)).toEqual({ engine: "C", step: "removed", done: true, successor: "A" });
  expect(await broker.get("/healthz")).toEqual({ status: "ok" });
  await client.close();
  await broker.close();
  const smaller = await socketBroker({ engines: 2, ...options });
  expect(await take(await smaller.connect(), "q")).toMatchObject([{ body: "kept" }]);
});

import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { homeward } from "../support/processes.ts";
import { socketBroker } from "../support/socket-broker.ts";

test("a mistyped engine or queue is named as the cause", async () => {
  const { httpUrl } = await socketBroker({ engines: 2, logLevel: "silent" });
  const [removed, located] = await Promise.all([
    homeward(["remove", "b", "--admin", httpUrl]),
    homeward(["home", "odrers", "--admin", httpUrl]),
  ]);
  expect(removed.stderr).toMatch(/^homeward: there is no engine "b"; the known ones are A, B/);
  expect(located.stdout).toContain("No engine in reach has a queue of that name now.");
});

test("remove says that the removal goes on when the process that it asks has gone", async () => {
  const server = createServer(({ method, socket }, response) => {
    if (method === "POST") response.end(JSON.stringify({ engine: "A", step: "draining", done: false }));
    else socket.destroy();
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close());
  const { code, stderr } = await homeward(["remove", "A", "--admin", `http://127.0.0.1:${server.address().port}`]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("the removal goes on")]);
});

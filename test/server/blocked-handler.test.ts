import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { spawnBroker } from "../support/broker-process.ts";
import { scratchFolder } from "../support/processes.ts";
import { clientOf } from "../support/socket-broker.ts";

const UNTIL_NO_CONSUMER = `
  const queues = async () => (await fetch(process.argv[1] + "/api/queues")).json();
  while ((await queues()).some(({ consumers }) => consumers > 0)) await new Promise((done) => setTimeout(done, 50));
`;

test("a handler that blocks past the heartbeat is told why it was disconnected, and gets its message again", async () => {
  const config = join(scratchFolder(), "homeward.yaml");
  writeFileSync(config, "idleTimeout: 1s");
  const { url, httpUrl } = await spawnBroker("--memory", "--config", config);
  const errors = [];
  const counts = [];
  const client = await clientOf(url, { onError: (error) => errors.push(error) });
  await client.send("jobs", "sweep");
  await client.consume("jobs", ({ deliveryCount }) => {
    if (counts.push(deliveryCount) > 1) return;
    execFileSync(process.execPath, ["--input-type=module", "--eval", UNTIL_NO_CONSUMER, httpUrl], { timeout: 20_000 });
  });
  await vi.waitUntil(() => counts.length === 2, 25_000);
  expect(counts).toEqual([1, 2]);
  expect(errors[0]).toMatchObject({ code: "disconnected", message: expect.stringContaining("idle timeout") });
});

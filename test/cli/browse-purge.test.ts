import { expect, test } from "vitest";
import { homeward } from "../support/processes.ts";
import { socketBroker } from "../support/socket-broker.ts";

async function withJobs() {
  const broker = await socketBroker();
  const client = await broker.connect();
  for (const [n, job] of ["sweep", "dust", "mop"].entries()) await client.send("jobs", job, { properties: { n } });
  return { broker, run: (...args) => homeward([...args, "--url", broker.url]) };
}

test("browse prints what waits, and leaves it", async () => {
  const { broker, run } = await withJobs();
  expect(await run("browse", "jobs")).toMatchObject({ code: 0, stdout: "sweep\ndust\nmop\n" });
  const { stdout } = await run("browse", "jobs", "--selector", "n > 0", "-n", "1", "--json");
  expect(JSON.parse(stdout)).toMatchObject({ body: "dust", properties: { n: 1 } });
  expect((await broker.queue("jobs")).depth).toBe(3);
});

test("purge says how many it discarded", async () => {
  const { run } = await withJobs();
  expect((await run("purge", "jobs", "--selector", "n = 1")).stdout).toBe("Discarded 1 message from jobs.\n");
  expect((await run("purge", "jobs", "--json")).stdout).toBe('{"purged":2}\n');
});

test.each([
  [["jobs", "--selector", ""], "the selector is empty"],
  [["jbos"], 'there is no queue "jbos"'],
])("purge %j fails, and discards nothing", async (args, complaint) => {
  const { broker, run } = await withJobs();
  expect(await run("purge", ...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(complaint) });
  expect((await broker.queue("jobs")).depth).toBe(3);
});

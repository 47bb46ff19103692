import { expect, test } from "vitest";
import { LEASE_MS } from "../../../src/cluster/membership/held-lease.ts";
import { MAX_UNATTENDED_MS } from "../../../src/cluster/membership/lease-renewer.ts";
import { enginesOf, site } from "./support.ts";

/** Processes A, B and C, of which A gets no answer to its reads of some keys until `answer` is called. */
async function withStalledReads(isStalled) {
  const parts = site();
  const processes = await parts.three();
  const waiting = [];
  processes[0].beforeCall = (_, key) => isStalled(key) && new Promise((resolve) => waiting.push(resolve));
  const answer = () => {
    processes[0].beforeCall = undefined;
    for (const resolve of waiting) resolve();
  };
  return { ...parts, processes, lease: processes[0].running.get("A"), answer };
}

test.each([
  ["the cluster record", (key) => !key.startsWith("engine.")],
  ["another engine's lease", (key) => key === "engine.C"],
])("a lease is renewed while the round waits for %s", async (_, isStalled) => {
  const { clock, processes, lease, answer } = await withStalledReads(isStalled);
  for (let passedMs = 0; passedMs < 2 * LEASE_MS; passedMs += 1000) {
    await clock.pass(1000);
    expect(lease.lapse).toBeUndefined();
  }
  answer();
  await clock.pass(2 * LEASE_MS);
  expect(enginesOf(...processes)).toEqual(["A", "B", "C"]);
  expect(processes[0].running.get("A")).toBe(lease);
});

test("a process whose rounds never end loses its lease, and knows that before its engine is taken over", async () => {
  const { clock, processes, lease } = await withStalledReads((key) => !key.startsWith("engine."));
  const [, ...others] = processes;
  await clock.pass(MAX_UNATTENDED_MS - 1000);
  while (lease.lapse === undefined) await clock.pass(100);
  expect(enginesOf(...others)).toEqual(["B", "C"]);
  await clock.pass(LEASE_MS);
  expect(enginesOf(...others).join("")).toContain("A");
});

test("a process that has left writes no more", async () => {
  const { clock, three } = site();
  const [A] = await three();
  await clock.until(A.leases.leave());
  const calls = [];
  A.beforeCall = (method) => void calls.push(method);
  await clock.pass(MAX_UNATTENDED_MS);
  expect(calls).toEqual([]);
});

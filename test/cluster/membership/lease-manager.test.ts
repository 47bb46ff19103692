import { describe, expect, test } from "vitest";
import { MemoryKv } from "../../../src/cluster/kv/memory-kv.ts";
import { watch } from "../../support/clients.ts";
import { enginesOf, site } from "./support.ts";

test("each process runs its own engine, and all agree on the order in which they joined", async () => {
  const { clock, three } = site();
  const processes = await three();
  await clock.pass(60_000);
  expect(enginesOf(...processes)).toEqual(["A", "B", "C"]);
  for (const { leases } of processes) expect(leases.clusterRecord.engines).toEqual(["A", "B", "C"]);
});

test("one survivor takes a dead process's engine over, and hands it back when that returns", async () => {
  const { clock, three, start } = site();
  const [a, b, c] = await three();
  b.freeze();
  await clock.pass(5000);
  expect(enginesOf(a, c)).toEqual(["A", "C"]);
  await clock.pass(4000);
  expect(enginesOf(a, c)).toEqual(["AB", "C"]);
  expect(c.leases.leaseRecordOf("B")).toMatchObject({ url: "amqp://A-process", epoch: 2, isStandIn: true });

  const again = await start("B");
  expect([enginesOf(a, again, c), again.running.get("B").epoch]).toEqual([["A", "B", "C"], 3]);
});

test.each([600_000, -600_000])("a clock step of %i ms neither causes a takeover nor delays one", async (stepMs) => {
  const { clock, three } = site();
  const [a, b, c] = await three();
  const heldLease = a.running.get("A");
  a.machine.step(stepMs);
  await clock.pass(1000);
  expect(heldLease.lapse).toBeUndefined();
  await clock.pass(20_000);
  expect([enginesOf(a, b, c), a.running.get("A").epoch]).toEqual([["A", "B", "C"], 1]);

  b.freeze();
  await clock.pass(2000);
  for (const { machine } of [a, c]) machine.step(stepMs);
  await clock.pass(3000);
  expect(enginesOf(a, c)).toEqual(["A", "C"]);
  await clock.pass(4000);
  expect(enginesOf(a, c)).toEqual(["AB", "C"]);
});

test("the engines of two dead processes go to different survivors", async () => {
  const { clock, three, start } = site();
  const [a, b, c] = await three();
  const d = await start("D");
  b.freeze();
  await clock.pass(20_000);
  c.freeze();
  await clock.pass(20_000);
  expect([a.running.size, d.running.size]).toEqual([2, 2]);
});

test("a process that stops cleanly has its engine taken over at once", async () => {
  const { clock, three } = site();
  const [a, b, c] = await three();
  await clock.until(b.leases.leave());
  await clock.pass(1000);
  expect(enginesOf(a, b, c).join("")).toHaveLength(3);
});

test("a process that restarts before anyone has taken over waits for its old lease to lapse", async () => {
  const { clock, start } = site();
  (await start("A")).freeze();
  const startedAtMs = clock.now();
  expect((await start("A")).engines()).toBe("A");
  expect(clock.now() - startedAtMs).toBeGreaterThanOrEqual(6000);
});

test("a frozen process wakes with a lapsed lease, lets its engine go, and then has it back", async () => {
  const { clock, three } = site();
  const [a, b, c] = await three();
  const stale = b.running.get("B");
  b.freeze();
  while (a.running.size + c.running.size === 2) await clock.pass(100);
  expect(stale.lapse.message).toBe('engine "B" has not been able to renew its lease in NATS');
  b.thaw();
  await clock.pass(5000);
  expect([stale.isOver, enginesOf(a, b, c), b.running.get("B").epoch]).toEqual([true, ["A", "B", "C"], 3]);
});

test("when the KV returns from an outage, nobody is taken over and the leases are renewed", async () => {
  const { clock, state, three } = site();
  const processes = await three();
  const heldLease = processes[1].running.get("B");
  state.isDown = true;
  await clock.pass(60_000);
  const renewed = watch(new Promise((resolve) => heldLease.whenRenewed(resolve)));
  expect(heldLease.lapse).toBeDefined();
  state.isDown = false;
  await clock.pass(20_000);
  expect([renewed.state, heldLease.lapse, enginesOf(...processes)]).toEqual(["resolved", undefined, ["A", "B", "C"]]);
});

test("a process that cannot start an engine that it takes over says so, and leaves it to another", async () => {
  const { clock, start } = site();
  const [a, b, c] = [await start("A", { failsToRun: "B" }), await start("B"), await start("C")];
  await clock.pass(2000);
  b.freeze();
  await clock.pass(30_000);
  expect([enginesOf(a, c), a.errors]).toEqual([["A", "BC"], ["its store cannot be opened"]]);
});

test("when a new cluster has taken an emptied KV, the processes say so, and none starts its engine afresh", async () => {
  const { clock, state, three, start } = site();
  const [a, b] = await three();
  const heldLease = a.running.get("A");
  state.kv = new MemoryKv();
  await start("D");
  await clock.pass(20_000);
  expect([enginesOf(a, b), a.running.get("A")]).toEqual([["A", "B"], heldLease]);
  expect(a.errors).toEqual([heldLease.lapse.message]);
  expect(heldLease.lapse.message).toMatch(/NATS has lost this cluster's data; restore/);
});

/** A KV with what this one has now. */
async function copyOf(kv) {
  const copy = new MemoryKv();
  for (const key of ["charter", "engine.A", "engine.B", "engine.C"]) {
    const entry = await kv.read(key);
    if (entry) await copy.write(key, entry.value, 0);
  }
  return copy;
}

test.each(["older", "empty"])(
  "a KV that comes back %s has the cluster record and the leases written back",
  async (fate) => {
    const { clock, state, start } = site();
    const a = await start("A");
    await clock.until((await start("B")).leases.leave());
    const older = fate === "older" ? await copyOf(state.kv) : new MemoryKv();
    const [b, c] = [await start("B"), await start("C", { definitions: { late: {} } })];
    const heldLease = b.running.get("B");
    heldLease.recordPosition(42);
    await clock.pass(3000);
    const { clusterRecord } = c.leases;

    state.kv = older;
    await clock.pass(20_000);
    const stored = async (key) => JSON.parse((await older.read(key)).value);
    expect([enginesOf(a, b, c), b.running.get("B") === heldLease, heldLease.lapse]).toEqual([
      ["A", "B", "C"],
      true,
      undefined,
    ]);
    expect(await stored("charter")).toEqual(clusterRecord);
    expect(await stored("engine.B")).toMatchObject({ epoch: heldLease.epoch, storePosition: 42 });
  },
);

test("a process that joins an older cluster record is kept in it, with those that it lacked", async () => {
  const { clock, state, start } = site();
  const a = await start("A");
  const older = await copyOf(state.kv);
  const b = await start("B");
  await clock.pass(2000);
  for (const process of [a, b]) process.freeze();
  state.kv = older;
  const c = await start("C");
  for (const process of [a, b]) process.thaw();
  await clock.pass(20_000);
  for (const { leases } of [a, b, c]) expect(leases.clusterRecord.engines).toEqual(["A", "B", "C"]);
});

test("a survivor knows how far a dead process's store had got, though the KV has gone back", async () => {
  const { clock, state, start } = site();
  const [a, b] = [await start("A"), await start("B")];
  const older = await copyOf(state.kv);
  b.running.get("B").recordPosition(42);
  await clock.pass(3000);
  b.freeze();
  state.kv = older;
  await clock.pass(20_000);
  expect(a.running.get("B").storePosition).toBe(42);
});

describe("a start is refused", () => {
  test("if a live process has the name, which goes on undisturbed", async () => {
    const { clock, start } = site();
    const first = await start("A");
    await expect(start("A")).rejects.toThrow(
      'Engine "A" is already running in another process, at amqp://A-process; stop that process, or give this one another --name.',
    );
    await clock.pass(20_000);
    expect(first.running.get("A").epoch).toBe(1);
  });

  test("if it would not see the engine's stored messages", async () => {
    const { clock, start } = site();
    await clock.until((await start("A")).leases.leave());
    await expect(start("A", { stores: false })).rejects.toThrow(/keeps its messages in NATS.*remove --memory/);
  });

  test("if a definition conflicts, and leaves no trace", async () => {
    const { clock, start } = site();
    const a = await start("A", { definitions: { replies: { scope: "local" } } });
    await expect(start("B", { definitions: { clash: {} } })).rejects.toThrow(
      /conflict with its cluster's: it clashes; make them agree, or start once with --redefine/,
    );
    await clock.pass(20_000);
    expect([a.leases.clusterRecord.engines, a.engines()]).toEqual([["A"], "A"]);
  });
});

test("definitions add up, until a process redefines them", async () => {
  const { clock, start } = site();
  const a = await start("A", { definitions: { one: {}, two: { bind: true } } });
  await start("B", { definitions: { two: { bind: true }, three: {} } });
  await clock.pass(1000);
  expect(Object.keys(a.leases.clusterRecord.definitions.queues)).toEqual(["one", "two", "three"]);
  await start("C", { definitions: { two: {} }, redefines: true });
  await clock.pass(1000);
  expect(a.leases.clusterRecord.definitions.queues).toEqual({ two: {} });
});

test("after a reconnection a process is unverified until it has written back what the KV lost", async () => {
  const { clock, state, start } = site();
  const { leases } = await start("A");
  Object.assign(state, { kv: new MemoryKv(), reconnections: 1, isDown: true });
  await clock.pass(2000);
  expect(leases.unverifiedReason).toMatch(/^NATS is back/);
  state.isDown = false;
  await clock.pass(2000);
  expect(leases.unverifiedReason).toBeUndefined();
  expect([await state.kv.read("charter"), await state.kv.read("engine.A")]).not.toContain(undefined);
});

import { describe, expect, test } from "vitest";
import { enginesOf, site } from "./support.ts";

const MIB = 2 ** 20;

/** A process with a `maxMemory` of 100 MiB for each engine, whose backlog is given in MiB. */
async function holding(sizes, options = {}) {
  const { clock, backlogs, caches, start: startWith } = site();
  const start = (engine, limit = 100) => startWith(engine, { limitBytes: limit * MIB, ...options });
  const resize = (engine, size) => {
    backlogs[engine] = size * MIB;
  };
  const processes = {};
  for (const [engine, size] of Object.entries(sizes)) {
    processes[engine.toLowerCase()] = await start(engine);
    resize(engine, size);
  }
  await clock.pass(2000);
  return { clock, start, resize, caches, ...processes };
}

test("a survivor without room says so once, and takes over as soon as it has room", async () => {
  const { clock, resize, a, b } = await holding({ A: 76, B: 76 });
  b.freeze();
  await clock.pass(300_000);
  const reason =
    'engine "B" needs 76 MiB, and messages take 76 MiB here (maxMemory: 100 MiB); start its own process, or consume the backlogs here';
  expect([a.engines(), a.warnings, a.leases.deferredTakeovers]).toEqual(["A", [reason], [{ engine: "B", reason }]]);

  resize("A", 4);
  await clock.pass(1000);
  expect([a.engines(), a.leases.deferredTakeovers]).toEqual(["AB", []]);
});

test("a survivor without disk space for an engine's cache says so, and takes over once it has some", async () => {
  const { clock, caches, a, b, c } = await holding({ A: 1, B: 1, C: 1 });
  Object.assign(caches, { B: 1024 * MIB, C: 4 * MIB });
  a.freeDiskBytes = 100 * MIB;
  await clock.pass(2000);
  for (const process of [b, c]) process.freeze();
  await clock.pass(20_000);
  expect([a.engines(), a.warnings]).toEqual([
    "AC",
    [
      'engine "B" needs 1 GiB for its cache, and the disk has 100 MiB free here (minFreeDisk: 128 MiB); start its own process, or free some space',
    ],
  ]);
  a.freeDiskBytes = 1100 * MIB;
  await clock.pass(2000);
  expect(a.engines()).toBe("AC");
  a.freeDiskBytes = 1200 * MIB;
  await clock.pass(2000);
  expect(a.engines()).toBe("ABC");
});

test("an engine goes to the survivor that has room", async () => {
  const { clock, a, b, c } = await holding({ A: 60, B: 50, C: 20 });
  b.freeze();
  await clock.pass(10_000);
  expect([enginesOf(a, c), a.leases.deferredTakeovers]).toEqual([["A", "BC"], []]);
});

test("of engines that die together, a survivor takes those that fit together, though they load slowly", async () => {
  const { clock, resize, a, b, c, d } = await holding({ A: 10, B: 40, C: 40, D: 20 }, { loadMs: 5000 });
  for (const process of [b, c, d]) process.freeze();
  await clock.pass(30_000);
  expect(a.engines()).toBe("ABD");
  resize("B", 0);
  await clock.pass(7000);
  expect(a.engines()).toBe("ABCD");
});

test("a clean stop leaves the size that the store had last", async () => {
  const { clock, resize, a, b } = await holding({ A: 60, B: 60 });
  resize("B", 10);
  await clock.until(b.leases.leave());
  await clock.pass(1000);
  expect([a.engines(), a.warnings]).toEqual(["AB", []]);
});

test("a store that grows quickly is reported before the next renewal is due", async () => {
  const { clock, resize, a, b } = await holding({ A: 60, B: 0 });
  const { beat } = b.leases.leaseRecordOf("B");
  while (b.leases.leaseRecordOf("B").beat === beat) await clock.pass(10);
  resize("B", 60);
  b.running.get("B").recordPosition(1);
  await clock.pass(100);
  b.freeze();
  await clock.pass(20_000);
  expect(a.engines()).toBe("A");
});

test("the first process of a stopped cluster runs its own engine, and of the others those that fit", async () => {
  const { clock, start, a, b, c } = await holding({ A: 60, B: 60, C: 10 });
  await clock.until(Promise.all([a, b, c].map(({ leases }) => leases.leave())));
  const again = await start("A");
  await clock.pass(20_000);
  expect(again.engines()).toBe("AC");
});

test("a process that wakes keeps room for its own engine, which another has taken over", async () => {
  const { clock, a, b, c } = await holding({ A: 10, B: 60, C: 60 });
  b.freeze();
  await clock.pass(10_000);
  c.freeze();
  a.freeze();
  b.thaw();
  await clock.pass(30_000);
  expect(b.engines()).toBe("AB");
});

describe("an engine is not left without a process", () => {
  test("that filled its own, if an idle one of the same size is there", async () => {
    const { clock, a, b } = await holding({ A: 2, B: 95 });
    b.freeze();
    await clock.pass(10_000);
    expect(a.engines()).toBe("AB");
  });

  test("that holds next to nothing, though the survivor's producers are slowed", async () => {
    const { clock, a, b } = await holding({ A: 90, B: 0.5 });
    b.freeze();
    await clock.pass(10_000);
    expect(a.engines()).toBe("AB");
  });

  test("that barely fits, once the survivor's memory has stopped falling", async () => {
    const { clock, resize, a, b } = await holding({ A: 34, B: 60 });
    b.freeze();
    for (const size of [32, 30, 28]) {
      await clock.pass(40_000);
      resize("A", size);
    }
    await clock.pass(55_000);
    expect(a.engines()).toBe("A");
    await clock.pass(10_000);
    expect(a.engines()).toBe("AB");
  });

  test("that fits nowhere, when its own process starts with the same maxMemory", async () => {
    const { clock, start, a, b } = await holding({ A: 0, B: 103 });
    b.freeze();
    await clock.pass(100_000);
    expect(a.warnings).toEqual([expect.stringMatching(/start its own process, or one with a larger maxMemory$/)]);
    const again = await start("B");
    await clock.pass(1000);
    expect([enginesOf(a, again), a.leases.deferredTakeovers]).toEqual([["A", "B"], []]);
  });

  test("that fits nowhere, when a new process joins", async () => {
    const { clock, start, a, b } = await holding({ A: 76, B: 76 });
    b.freeze();
    await clock.pass(20_000);
    const c = await start("C");
    await clock.pass(10_000);
    expect(enginesOf(a, c)).toEqual(["A", "BC"]);
  });
});

test("a process whose maxMemory is too low for its own engine does not start, and the stand-in goes on", async () => {
  const { clock, start, a, b } = await holding({ A: 0, B: 60 });
  await clock.until(b.leases.leave());
  await clock.pass(2000);
  const standIn = a.running.get("B");
  await expect(start("B", 30)).rejects.toThrow(
    'Engine "B" needs 60 MiB for its stored messages, and maxMemory is 30 MiB; raise maxMemory until they have been consumed.',
  );
  await clock.pass(10_000);
  expect([a.engines(), standIn.isEnding]).toEqual(["AB", false]);
});

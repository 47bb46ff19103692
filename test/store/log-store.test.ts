import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import type { Store } from "../../src/store/store.ts";
import { type Call, dump, FakeLog, openOn } from "./fake-log.ts";
import { add, commit, entry, remove, sequences } from "./support.ts";

const SMALL = { slackBytes: 4_000, stepBytes: 1_000 };
const FENCED = "Another process has taken over the store";
const timeOut = () => Promise.reject(new Error("timeout"));

/** The next call of a kind goes another way. */
function intercept(log: FakeLog, kind: Call, way: (effect: () => unknown) => Promise<unknown>) {
  const { carry } = log;
  log.carry = (call, effect) => {
    if (call !== kind) return carry(call, effect);
    log.carry = carry;
    return way(effect) as never;
  };
}

test("a commit is one record, unless it is too large", async () => {
  const log = new FakeLog(1_000);
  const store = await openOn(log);
  await commit(store, [add(1, 1), add(1, 2)]);
  expect(log.last).toBe(2);
  await commit(store, [add(1, 3, "x".repeat(2_500))]);
  expect(log.last).toBe(5);
  expect(dump(await openOn(log))).toBe(dump(store));
});

test("a split commit without its last record counts for nothing", async () => {
  const log = new FakeLog(100);
  await commit(await openOn(log), [add(1, 1), add(1, 2, "x".repeat(300))]);
  log.records.delete(log.last--);
  await commit(await openOn(log), [add(1, 3)]);
  expect(sequences(await openOn(log), 1)).toEqual([3]);
});

test("an append whose answer was lost is not repeated, even if it cannot be read at first", async () => {
  const log = new FakeLog(1_000);
  const store = await openOn(log);
  intercept(log, "read", async () => undefined);
  intercept(log, "append", (effect) => Promise.resolve(effect()).then(timeOut));
  await commit(store, [add(1, 1)]);
  expect(log.last).toBe(2);
});

test.each([
  { what: "is in the way", commits: 0 },
  { what: "has been trimmed", commits: 100 },
])("a holder is fenced, once, when its successor's epoch record $what", async ({ commits }) => {
  const log = new FakeLog(1_000);
  const onFenced = vi.fn();
  const stale = await openOn(log, {}, onFenced);
  const successor = await openOn(log, SMALL);
  for (let sent = 0; sent < commits; sent++) await commit(successor, [add(1, 1), remove(1, 1)]);
  expect(log.records.has(2)).toBe(commits === 0);
  await expect(commit(stale, [add(1, 1)])).rejects.toThrow(FENCED);
  await expect(commit(stale, [])).rejects.toThrow(FENCED);
  expect(onFenced).toHaveBeenCalledOnce();
  expect(sequences(stale, 1)).toEqual([]);
});

test("a holder that never pauses is fenced all the same", async () => {
  const log = new FakeLog(1_000);
  const busy = await openOn(log);
  log.carry = (_, effect) => nextTurn().then(effect);
  const writing = (async () => {
    for (let sequence = 1; ; sequence++) await commit(busy, [add(1, sequence)]);
  })().catch(String);
  const successor = await openOn(log);
  expect(await writing).toContain(FENCED);
  expect(dump(successor)).toBe(dump(busy));
});

test("a replay starts again when the previous holder's purge overtakes it", async () => {
  const log = new FakeLog(1_000);
  const store = await openOn(log, SMALL);
  let purge: (() => unknown) | undefined;
  intercept(
    log,
    "purge",
    (effect) =>
      new Promise(() => {
        purge = effect;
      }),
  );
  await commit(store, [add(1, 1)]);
  while (!purge) await commit(store, [add(2, 1), remove(2, 1)]);
  let reads = 0;
  log.carry = async (call, effect) => {
    if (call === "read" && ++reads === 7) purge?.();
    return effect();
  };
  expect(dump(await openOn(log))).toBe(dump(store));
  expect(log.first).toBeGreaterThan(7);
});

test("an opening that another overtakes is refused", async () => {
  const log = new FakeLog(1_000);
  intercept(log, "read", (effect) => openOn(log).then(effect));
  await expect(openOn(log)).rejects.toThrow("was opened by another process");
});

test("an opener that stalls until it has a successor does not fence that", async () => {
  const log = new FakeLog(1_000);
  let successor: Store;
  intercept(log, "bounds", async (effect) => {
    successor = await openOn(log);
    return effect();
  });
  const checkOwnership = () => {
    if (successor) throw new Error("its lease has lapsed");
  };
  await expect(openOn(log, { checkOwnership, timeoutMs: 0 })).rejects.toThrow("its lease has lapsed");
  await commit(successor, [add(1, 1)]);
});

test("closing fails the commit under way, though the log never answers", async () => {
  const log = new FakeLog(1_000);
  const store = await openOn(log);
  log.carry = () => new Promise(() => {});
  const committed = commit(store, [add(1, 1)]);
  await store.close();
  await expect(committed).rejects.toThrow("The store is closed");
  await expect(commit(store, [])).rejects.toThrow("The store is closed");
});

test("a change that cannot be encoded fails its commit and no other", async () => {
  const store = await openOn(new FakeLog(1_000));
  await expect(commit(store, [add(1, 1), add(-1, 1)])).rejects.toThrow(RangeError);
  await commit(store, [add(1, 2)]);
  expect(sequences(store, 1)).toEqual([2]);
});

test("opening gives up on a log that does not answer, or that has a hole", async () => {
  const log = new FakeLog(1_000);
  const store = await openOn(log);
  for (const sequence of [1, 2]) await commit(store, [add(1, sequence)]);
  log.records.delete(2);
  await expect(openOn(log, { timeoutMs: 5 })).rejects.toThrow("record 2 is missing");
  log.carry = timeOut;
  await expect(openOn(log, { timeoutMs: 5 })).rejects.toThrow("timeout");
});

test.each([0, 100])(
  "a log that has lost a first record that it needs is refused, after %i commits",
  async (commits) => {
    const log = new FakeLog(1_000);
    const store = await openOn(log, SMALL);
    await commit(store, [add(1, 1)]);
    for (let count = 0; count < commits; count++) await commit(store, [add(2, 1), remove(2, 1)]);
    await nextTurn();
    expect([log.first > 1, sequences(await openOn(log.copy()), 1)]).toEqual([commits > 0, [1]]);
    for (let before = log.first + 1; before <= log.last + 1; before++) {
      const beheaded = log.copy();
      await beheaded.purge(before);
      await expect(openOn(beheaded)).rejects.toThrow("has lost its first records");
      expect(beheaded.last, "its holder, who has all in memory, is not fenced").toBe(log.last);
    }
  },
);

test("a newer format is refused, and its holder is not fenced", async () => {
  const log = new FakeLog(1_000);
  await log.append(Buffer.of(3), 0);
  await expect(openOn(log)).rejects.toThrow(/newer Homeward \(format 3; .*upgrade Homeward/);
  expect(log.last).toBe(1);
});

test("a record with any byte changed, or cut short, is refused, and its holder is not fenced", async () => {
  const log = new FakeLog(1_000);
  const holder = await openOn(log);
  for (const sequence of [1, 2]) await commit(holder, [add(1, sequence)]);
  const whole = log.records.get(2) as Buffer;
  for (let at = 0; at < whole.length; at++) {
    for (const damaged of [whole.subarray(0, at), Buffer.from(whole).fill(whole[at] ^ 2, at, at + 1)]) {
      log.records.set(2, damaged);
      await expect(openOn(log)).rejects.toThrow("holds a damaged record; restore its stream from a backup");
    }
  }
  expect(log.last).toBe(3);
  await commit(holder, [add(1, 3)]);
});

test.each([10, 20_000])("the log stays bounded behind old messages while others of %i bytes pass", async (size) => {
  const log = new FakeLog(10_000);
  const store = await openOn(log, SMALL);
  const old = Array.from({ length: 50 }, (_, index) => add(0, index + 1, "x".repeat(1_000)));
  await commit(store, [{ kind: "note", key: "identity", value: "a" }, ...old]);
  await commit(store, [{ kind: "update", queueId: 0, entry: entry(1, { deliveryCount: 3 }) }]);
  const liveBytes = log.sizeBytes + size;
  for (let sequence = 1; sequence <= 500; sequence++) {
    await commit(store, [add(1, sequence, "x".repeat(size)), remove(1, sequence - 1)]);
    expect(log.sizeBytes).toBeLessThan(4 * liveBytes + SMALL.slackBytes);
  }
  expect(dump(await openOn(log))).toBe(dump(store));
});

test.each([0, 1])("the log shrinks once a backlog has been drained to %i, with no further commit", async (left) => {
  const log = new FakeLog(10_000);
  const store = await openOn(log, SMALL);
  const all = Array.from({ length: 1_000 }, (_, index) => index + 1);
  for (const sequence of all) await commit(store, [add(1, sequence, "x".repeat(500))]);
  expect(log.first).toBe(1);
  await commit(
    store,
    all.slice(left).map((sequence) => remove(1, sequence)),
  );
  await nextTurn();
  expect(log.sizeBytes).toBeLessThan(SMALL.slackBytes);
  expect(sequences(await openOn(log), 1)).toEqual(all.slice(0, left));
});

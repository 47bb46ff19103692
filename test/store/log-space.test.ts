import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { LogFullError } from "../../src/store/jetstream/log.ts";
import { RECORD_OVERHEAD_BYTES } from "../../src/store/jetstream/log-state.ts";
import { StreamSpace } from "../../src/store/stream-space.ts";
import { dump, FakeLog, openOn } from "./fake-log.ts";
import { add, commit, remove, saveQueue, sequences } from "./support.ts";

const KIB = 1024;
const LIMIT_BYTES = 2048 * KIB;
const BODY = ".".repeat(10 * KIB);

/** A store on a log that refuses appends beyond a limit, of which `isMeasured` tells the store. */
async function limited({ isMeasured = true } = {}) {
  const [log, space] = [new FakeLog(64 * KIB), new StreamSpace()];
  const state = { otherBytes: 0, refusals: 0 };
  const freeBytes = () => LIMIT_BYTES - state.otherBytes - log.sizeBytes;
  const limit = { subject: "the log", setting: "its limit", limitBytes: LIMIT_BYTES, lagBytes: 0 };
  const measure = () => isMeasured && space.beginMeasuring()([{ ...limit, freeBytes: freeBytes() }]);
  log.carry = async (_, effect) => {
    const result = effect();
    measure();
    return result;
  };
  const append = log.append.bind(log);
  log.append = async (record, after) => {
    if (record.length + RECORD_OVERHEAD_BYTES <= freeBytes()) return append(record, after);
    state.refusals++;
    throw new LogFullError("the log is full");
  };
  const store = await openOn(log, { space });
  await commit(store, [saveQueue(0), add(0, 1, "old"), saveQueue(1), saveQueue(2)]);
  /** Adds to queue 1 for as long as a backlog may grow. Returns how many messages that was. */
  const fill = async () => {
    let count = 0;
    while (!space.check(BODY.length, 0, "backlog")) await commit(store, [add(1, ++count, BODY)]);
    return count;
  };
  return { log, space, store, state, fill, measure };
}

test("consuming a part of a full log makes room, behind an old message too, and a reopened store agrees", async () => {
  const { log, space, store, state, fill } = await limited();
  await fill();
  expect(space.shortage).toMatch(
    /^NATS is out of space: the log has .+ of 2 MiB free, and 512 KiB is kept for consumers/,
  );
  for (let sequence = 40; sequence < 60; sequence++) await commit(store, [remove(1, sequence)]);
  await expect.poll(() => space.check(10 * BODY.length, 0, "backlog")).toBeUndefined();
  expect([state.refusals, sequences(store, 0)]).toEqual([0, [1]]);
  expect(dump(await openOn(log.copy()))).toBe(dump(store));
});

test("a full log is trimmed as fast as its messages are moved to another queue", async () => {
  const { store, state, fill } = await limited();
  const count = await fill();
  for (let first = 1; first <= count; first += 10) {
    const moved = sequences(store, 1).slice(0, 10);
    await commit(
      store,
      moved.flatMap((sequence) => [remove(1, sequence), add(2, sequence, `${sequence}${BODY}`)]),
    );
  }
  expect([state.refusals, sequences(store, 1), sequences(store, 2).length]).toEqual([0, [], count]);
});

test("an idle store gives up its garbage when another needs the space", async () => {
  const { log, store, state, measure } = await limited();
  for (let sequence = 1; sequence <= 30; sequence++) await commit(store, [add(1, sequence, BODY), remove(1, sequence)]);
  expect(log.sizeBytes).toBeGreaterThan(300 * KIB);
  state.otherBytes = 1400 * KIB;
  measure();
  await store.verify();
  await expect.poll(() => log.sizeBytes).toBeLessThan(16 * KIB);
});

test("without room to copy the oldest commit, nothing is copied, and removals free it", async () => {
  const { log, store, state, measure } = await limited();
  const first = Array.from({ length: 50 }, (_, index) => index + 1);
  await commit(store, [...first.map((sequence) => add(1, sequence, `${sequence}${BODY}`)), remove(0, 1)]);
  await commit(store, [add(2, 1, BODY.repeat(10)), saveQueue(0), saveQueue(1), saveQueue(2)]);
  state.otherBytes = LIMIT_BYTES - log.sizeBytes - 200 * KIB;
  measure();
  const sizeBytes = log.sizeBytes;
  await commit(store, [remove(2, 1)]);
  await nextTurn();
  expect(log.sizeBytes).toBeLessThan(sizeBytes + KIB);
  for (const sequence of first) await commit(store, [remove(1, sequence)]);
  await store.verify();
  await expect.poll(() => log.sizeBytes).toBeLessThan(32 * KIB);
  expect(state.refusals).toBe(0);
});

test("a commit with messages that is known not to fit fails without a write", async () => {
  const { log, store } = await limited();
  const { last } = log;
  await expect(commit(store, [add(1, 1, BODY.repeat(300))])).rejects.toThrow("and the commit takes 2.9 MiB");
  expect(log.last).toBe(last);
});

test("a commit that fills the log half-way through fails, and none of it is stored", async () => {
  const { log, store, state } = await limited({ isMeasured: false });
  state.otherBytes = 1900 * KIB;
  await expect(commit(store, [remove(0, 1), add(1, 1, BODY.repeat(30))])).rejects.toThrow("the log is full");
  await commit(store, [add(1, 2)]);
  for (const each of [store, await openOn(log.copy())])
    expect([sequences(each, 0), sequences(each, 1)]).toEqual([[1], [2]]);
});

test("a commit whose first attempt got no answer waits for room, since it may have been stored", async () => {
  const { log, store, state } = await limited({ isMeasured: false });
  const { carry } = log;
  log.carry = async (_, effect) => {
    effect();
    log.carry = carry;
    state.otherBytes = LIMIT_BYTES;
    throw new Error("timeout");
  };
  const committed = commit(store, [add(1, 1)]);
  await expect.poll(() => store.stallReason?.message).toBe("the log is full");
  state.otherBytes = 0;
  await committed;
  expect(sequences(await openOn(log.copy()), 1)).toEqual([1]);
});

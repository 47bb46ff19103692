import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import type { Change, Store, StoredEntry, StoredQueue } from "../../src/store/store.ts";
import { dump, FakeLog, openOn } from "./fake-log.ts";
import { add, commit, dice, entry, remove } from "./support.ts";

const LIMITS = { slackBytes: 1_500, stepBytes: 400 };
/** Stored once if a commit adds them twice. */
const SHARED = ["a", "b"].map((letter) => Buffer.alloc(60, letter));

type Roll = ReturnType<typeof dice>;

/** What a store should hold after these changes, worked out without the store's own code. */
function expected(changes: Change[]) {
  const notes = new Map<string, string>();
  const queues: StoredQueue[] = [];
  const messages: [StoredEntry, Buffer][][] = [[], [], []];
  for (const change of changes) {
    if (change.kind === "note") notes.set(change.key, change.value);
    else if (change.kind === "save-queue") queues[change.queue.id] = change.queue;
    else if (change.kind === "remove-queue") {
      delete queues[change.queueId];
      messages[change.queueId] = [];
    } else if (change.kind === "remove") delete messages[change.queueId][change.sequence];
    else if (change.kind === "add") messages[change.queueId][change.entry.sequence] = [change.entry, change.message];
    else messages[change.queueId][change.entry.sequence]?.splice(0, 1, change.entry);
  }
  return dump({
    notes: () => notes,
    queues: () => queues.filter(Boolean),
    entries: (id) => messages[id].filter(Boolean).map(([stored]) => stored),
    message: (id, sequence) => messages[id][sequence][1],
  } as Store);
}

function anyChange(roll: Roll): Change {
  // Queue 0 is rarely touched, so its messages grow old.
  const queueId = roll(12) === 0 ? 0 : 1 + roll(2);
  const sequence = 1 + roll(4);
  const text = String(roll(1e6));
  const kind = roll(12);
  if (kind === 0) return { kind: "note", key: `note ${roll(3)}`, value: text };
  if (kind === 1) return { kind: "save-queue", queue: { id: queueId, name: text, deliveryHorizon: sequence } };
  if (kind === 2) return { kind: "remove-queue", queueId };
  if (kind <= 4) return { kind: "update", queueId, entry: entry(sequence, { peerHeader: text }) };
  if (kind <= 8) return remove(queueId, sequence);
  return add(queueId, sequence, roll(3) === 0 ? SHARED[roll(2)] : text.repeat(roll(8) === 0 ? 120 : 2));
}

/** Loses requests and answers, delivers some requests long after they timed out, and lets reads lag. */
function unreliable(roll: Roll): FakeLog["carry"] {
  const late: (() => unknown)[] = [];
  return async (call, effect) => {
    for (let hops = roll(4); hops > 0; hops--) await undefined;
    if (roll(10) === 0) late.splice(roll(late.length + 1), 1)[0]?.();
    const fate = roll(call === "read" ? 100 : call === "purge" ? 8 : 25);
    if (fate === 0) effect();
    if (fate === 1) late.push(effect);
    if (fate <= 2) throw new Error("timeout");
    return fate === 3 && call === "read" ? (undefined as never) : effect();
  };
}

test.each(Array.from({ length: 30 }, (_, index) => index + 1))(
  "seed %i: the log store matches a model",
  async (seed) => {
    const roll = dice(seed);
    const log = new FakeLog([120, 400, 5_000][seed % 3]);
    const reliable = log.carry;
    log.carry = unreliable(roll);
    const open = (): Promise<Store> =>
      openOn(log, { ...LIMITS, checkpointBytes: seed % 4 === 0 ? 3000 : Infinity, pause: async () => {} }).catch(
        (error) => {
          // Its own epoch record, arriving late, can overtake an opening.
          expect(error.message).toContain("opened by another process");
          return open();
        },
      );
    let history: Change[] = [];
    let store = await open();

    for (let step = 0; step < 120; step++) {
      const changes = Array.from({ length: roll(6) }, () => anyChange(roll));
      const succeeded = commit(store, changes).then(
        () => true,
        () => false,
      );
      const fate = roll(15);
      let successor: Store | undefined;
      if (fate <= 1) {
        for (let hops = roll(40); hops > 0; hops--) await undefined;
        // Either it crashes, or it lives on beside its successor.
        if (fate === 0) await store.close();
        successor = await open();
      }
      const withCommit = [...history, ...changes];
      if (await succeeded) history = withCommit;
      else {
        successor ??= await open();
        // A commit that failed may have landed, but only whole.
        if (dump(successor) === expected(withCommit)) history = withCommit;
      }
      if (successor) await expect(commit(store, [add(0, 9)])).rejects.toThrow();
      store = successor ?? store;
      expect(dump(store)).toBe(expected(history));
    }

    log.carry = reliable;
    await store.close();
    // Without its purge, the log shows every point at which a purge may have stopped.
    let allowed = log.first;
    log.purge = async (before) => {
      allowed = before;
    };
    await openOn(log, LIMITS);
    await nextTurn();
    for (let before = log.first; before <= allowed; before++) {
      const purged = log.copy();
      await purged.purge(before);
      expect(dump(await openOn(purged))).toBe(expected(history));
    }
    expect(log.first).toBeGreaterThan(1);
  },
);

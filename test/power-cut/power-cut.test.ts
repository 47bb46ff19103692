import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { randomCommits } from "../store/model.ts";
import { add, dice, remove, saveQueue } from "../store/support.ts";
import { readImage } from "./disk.ts";
import { DATA, modelIn, Recording, SEED } from "./recording.ts";

const MiB = 2 ** 20;
const OFTEN = { checkpointBytes: 30_000 };

const commits = (count: number, firstSequence = 1) => randomCommits(dice(SEED + firstSequence), count, firstSequence);
const addOf = (sequence: number, sizeBytes: number) => add(1, sequence, Buffer.alloc(sizeBytes, `<${sequence}>`));

/** A recording that starts from a store which has been stopped cleanly. */
async function afterFirstRun() {
  const first = new Recording();
  first.run([[saveQueue(1)], ...commits(5, 5000), "stop"]);
  const { image } = first.lastCut();
  return new Recording(image, await modelIn(image));
}

async function expectSurvival(recording: Recording, steps, options?) {
  expect(recording.run(steps, options)).not.toContain(false);
  await recording.checkCuts();
}

describe("a store has every acknowledged commit, and none in part, after a power cut at any point of", () => {
  test("its creation, first commits and clean stop", async () => {
    await expectSurvival(new Recording(), [...commits(4), "stop"]);
  });

  test("commits and checkpoints that recycle the log", async () => {
    await expectSurvival(await afterFirstRun(), commits(30), OFTEN);
  });

  test("the migration of what 0.1.0 stored", async () => {
    const files = readImage(join(import.meta.dirname, "../store/fixtures/format-1/data"));
    const image = new Map([[DATA, null], ...Array.from(files, ([name, bytes]) => [join(DATA, name), bytes])]);
    const model = await modelIn(image);
    expect(Object.keys(model).length).toBeGreaterThan(30);
    await expectSurvival(new Recording(image, model), [[remove(3, 1)], ...commits(4), "stop"]);
  });

  test("a replay after its process was killed", async () => {
    const recording = await afterFirstRun();
    recording.run(commits(6));
    await expectSurvival(recording, [...commits(4, 1000), "stop"], OFTEN);
  });

  test("a replay after an earlier cut tore a record", async () => {
    const first = await afterFirstRun();
    first.run([...commits(4), [addOf(1, 9000)]]);
    const { image } = first.lastCut(/write data\/homeward.wal\), keeping all but one/);
    await expectSurvival(new Recording(image, await modelIn(image)), [[addOf(1, 10)], ...commits(4, 1000)]);
  });

  test("the life of a shared body", async () => {
    const body = Buffer.alloc(40_000, "shared");
    const steps = [
      [saveQueue(2, "copies"), add(1, 1, body), add(2, 1, body)],
      [add(2, 2, body), remove(1, 1)],
      [remove(2, 1), remove(2, 2)],
      [add(2, 3, body)],
      [{ kind: "remove-queue", queueId: 2 }],
      [addOf(2, 40_000)],
    ];
    await expectSurvival(await afterFirstRun(), steps, OFTEN);
  });

  test("a commit that is larger than the log", async () => {
    await expectSurvival(await afterFirstRun(), [
      [addOf(1, 100)],
      [addOf(2, 4 * MiB)],
      [addOf(3, 100)],
      [remove(1, 2)],
    ]);
  });

  test("raising the flag that stands in for a commit on a full disk", async () => {
    await expectSurvival(await afterFirstRun(), ["raise the flag", [addOf(1, 100)]]);
  });
});

describe("a refused commit does not come back after a power cut", () => {
  test("on a disk that fills up and is emptied", async () => {
    const recording = await afterFirstRun();
    const sequences = [1, 2, 3, 4, 5, 6, 7];
    const filling = sequences.map((sequence) => [addOf(sequence, 0.75 * MiB)]);
    const emptying = [sequences.slice(0, 2), sequences.slice(2)].map((some) => some.map((at) => remove(1, at)));
    const answers = recording.run([...filling, ...emptying, [addOf(9, 0.75 * MiB)]], { maxFileBytes: 3 * MiB });
    expect(answers.slice(-4)).toEqual([false, true, true, true]);
    await recording.checkCuts();
  });

  test("when a message would leave the log no room for the removals that free the disk", async () => {
    const recording = await afterFirstRun();
    const sequences = Array.from({ length: 500 }, (_, at) => at + 1);
    const steps = [
      sequences.map((sequence) => addOf(sequence, 4000)),
      [addOf(501, 3 * MiB - 1000)],
      sequences.map((sequence) => remove(1, sequence)),
    ];
    expect(recording.run(steps, { maxFileBytes: 3 * MiB })).toEqual([true, false, true]);
    await recording.checkCuts();
  });

  test("when the syncs of a checkpoint fail", async () => {
    const recording = await afterFirstRun();
    const answers = recording.run(commits(12), { checkpointBytes: 3000, inject: "fdatasync:error=EIO:when=3..8" });
    expect(answers).toContain(false);
    expect(answers.at(-1)).toBe(true);
    await recording.checkCuts();
  });
});

/** One trace serves all of the cases below, since making it takes longer than their checks. */
let traced: { recording: Recording; events: Recording["events"] };

test.each([
  ["the log's writes", "sync-write", "data/homeward.wal"],
  ["LMDB's pages", "sync", "data/homeward.mdb"],
  ["LMDB's header", "sync-write", "data/homeward.mdb"],
  ["the data folder", "sync", "data"],
  ["the folder above it", "sync", "."],
])("these tests fail if the sync of %s is left out", async (_, kind, path) => {
  if (traced === undefined) {
    const recording = new Recording();
    recording.run(commits(3));
    traced = { recording, events: recording.events };
  }
  const { recording, events } = traced;
  recording.events = events.filter((event) => event.kind === "print" || event.kind !== kind || event.path !== path);
  await expect(recording.checkCuts()).rejects.toThrow(/^seed \d+, event \d+/);
});

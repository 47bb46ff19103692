import { describe, expect, test } from "vitest";
import { withJoinRequest } from "../../../src/cluster/membership/cluster-record.ts";
import { applyOverrides } from "../../../src/cluster/membership/definition-overrides.ts";
import { reportOn } from "../../../src/cluster/membership/definition-roll.ts";
import { resolveConfig } from "../../../src/server/config/index.ts";
import { problemWithDefinitions } from "../../../src/server/definitions/live-definitions.ts";

const configOf = (file) => resolveConfig({ ...file, cluster: { nats: "nats://virtual" } });
const jobs = (maxMessages, more = {}) => ({ queues: { jobs: { maxMessages }, ...more } });
const [V1, V2, V3] = [jobs(1), jobs(2), jobs(3)];
const NOTHING = { applied: [], deferred: [], awaited: [], ignored: [] };

/** A cluster record, in which A, B and C have started with this file, if there is one. */
function cluster(first, stored = {}) {
  const state = { record: { format: 1, edition: 1, id: "id", secret: "s", engines: [], definitions: {}, ...stored } };
  const start = (engine, file, redefines = false) => {
    const config = configOf(file);
    const before = state.record.definitions;
    const problemWith = (definitions) => problemWithDefinitions(definitions, config);
    const next = withJoinRequest(state.record, {
      engines: [engine],
      definitions: config.declared,
      redefines,
      problemWith,
    });
    state.record = JSON.parse(JSON.stringify(next));
    return reportOn(before, state.record, [engine]);
  };
  const current = () => applyOverrides(state.record.definitions, state.record.amendments);
  const limit = () => current().queues.jobs?.maxMessages;
  /** The limit after each restart. */
  const roll = (file, engines = "ABC") => Array.from(engines, (engine) => start(engine, file) && limit());
  if (first) roll(first);
  return { state, start, roll, limit, current };
}

describe("an edit", () => {
  test("applies with the first process that has it, and one that restarts with its old file leaves it", () => {
    const { start, roll } = cluster(V1);
    expect(start("A", V2)).toEqual({ ...NOTHING, applied: ["queues.jobs"] });
    expect(start("B", V1)).toEqual({ ...NOTHING, ignored: ["queues.jobs"] });
    expect(roll(V2, "BC")).toEqual([2, 2]);
  });

  test("is not undone by a process that goes back to the old file, however that is laid out", () => {
    const { start, roll, limit } = cluster({ queues: { jobs: { maxMessages: 1, bind: true }, other: {} } });
    roll(V2);
    const report = start("B", { queues: { other: null, jobs: { bind: true, maxMessages: "1" } } });
    expect(report).toEqual({ ...NOTHING, deferred: ["queues.jobs", "queues.other"], awaited: ["A", "C"] });
    expect(limit()).toBe(2);
  });

  test("is not undone by a new engine with an old file, even one that the cluster has never seen", () => {
    const { roll } = cluster(V1);
    roll(V2);
    expect([...roll(V1, "DD"), ...roll(jobs(7), "EE")]).toEqual([2, 2, 2, 2]);
  });

  test("is not undone by a process that lags one edit behind", () => {
    const { roll } = cluster(V1);
    roll(V2, "AB");
    roll(V3, "AB");
    expect([...roll(V2, "CC"), ...roll(V3, "C")]).toEqual([3, 3, 3]);
  });

  test("applies from a process that has missed the one before", () => {
    const { roll } = cluster(V1);
    roll(V2, "AB");
    expect(roll(V3, "CAB")).toEqual([3, 3, 3]);
  });

  test("leaves alone what another process has edited", () => {
    const { start, current } = cluster(jobs(1, { other: {} }));
    start("A", jobs(2, { other: {} }));
    start("B", jobs(1, { other: { bind: true } }));
    expect(current().queues).toEqual({ jobs: { maxMessages: 2 }, other: { bind: true } });
  });

  test("keeps the changes that were made while running, also to its own name", () => {
    const { state, roll, current } = cluster(V1);
    state.record.amendments = { queues: { jobs: { maxMessages: 9 }, added: {} } };
    expect(roll(V2)).toEqual([9, 9, 9]);
    expect([current().queues.added, state.record.definitions.queues]).toEqual([{}, V2.queues]);
  });

  test("that conflicts with such a change is refused", () => {
    const { state, start } = cluster(V1);
    state.record.amendments = { queues: { added: {} } };
    expect(() => start("A", { ...V1, aliases: { added: { queue: "jobs" } } })).toThrow(
      /conflict.*aliases.added: a queue has this name already/,
    );
  });

  test("may turn a queue into an alias, and be rolled back", () => {
    const { start, current } = cluster(V1);
    const renamed = { queues: { work: {} }, aliases: { jobs: { queue: "work" } } };
    for (const [engine, file] of [
      ["A", renamed],
      ["B", V1],
      ["B", renamed],
      ["C", renamed],
      ["A", V1],
      ["B", V1],
    ]) {
      start(engine, file);
      expect(current()).toEqual(configOf(renamed).declared);
    }
    start("C", V1);
    expect(current()).toEqual(configOf(V1).declared);
  });

  test("puts an application where the file has it, since the first that fits counts", () => {
    const { start, current } = cluster({ applications: { any: {} } });
    start("A", { applications: { billing: { user: "billing" }, any: {} } });
    start("B", { applications: { any: {} } });
    expect(Object.keys(current().applications)).toEqual(["billing", "any"]);
  });
});

describe("a roll-back", () => {
  test("applies with the last process that had the edit, and so does the edit when it is rolled again", () => {
    const { roll } = cluster(V1);
    roll(V2);
    expect([roll(V1), roll(V2)]).toEqual([
      [2, 2, 1],
      [1, 1, 2],
    ]);
  });

  test("applies at once if no other process has had the edit", () => {
    const { roll } = cluster(V1);
    expect([...roll(V2, "A"), ...roll(V1, "A")]).toEqual([2, 1]);
  });

  test("that awaits an engine that is then removed applies at the next start", () => {
    const { state, roll } = cluster(V1);
    roll(V2);
    expect(roll(V1, "AB")).toEqual([2, 2]);
    state.record.engines = ["A", "B"];
    expect(roll(V1, "A")).toEqual([1]);
    expect(Object.keys(state.record.files.engines)).toEqual(["A", "B"]);
  });

  test("applies at once with --redefine", () => {
    const { start, roll } = cluster(V1);
    roll(V2);
    start("A", V1, true);
    expect(roll(V2, "B")).toEqual([1]);
  });
});

describe("a deletion", () => {
  const REST = { queues: { other: {} } };

  test("applies once no file has the name, and no old file brings it back until all do", () => {
    const { roll } = cluster(V1);
    expect(roll(REST)).toEqual([1, 1, undefined]);
    expect([...roll(V1, "D"), ...roll(V1)]).toEqual([undefined, undefined, undefined, 1]);
  });

  test("is not what a process with no definitions asks for", () => {
    const { start, limit } = cluster(V1);
    expect([start("D", {}), start("D", {}), limit()]).toEqual([NOTHING, NOTHING, 1]);
  });
});

describe("a record of version 0.1.0", () => {
  const stored = { engines: ["A", "B", "C"], definitions: configOf(jobs(1, { left: {} })).declared };

  test("keeps what no file has, and then takes edits", () => {
    const { roll, current } = cluster(V1, stored);
    expect(roll(V2)).toEqual([2, 2, 2]);
    expect(current().queues.left).toEqual({});
  });

  test("takes an edit that comes with the upgrade from the last process, and no old file undoes that", () => {
    const { roll } = cluster(undefined, stored);
    expect(roll(jobs(2, { left: {} }))).toEqual([1, 1, 2]);
    expect(roll(jobs(1, { left: {} }), "A")).toEqual([2]);
  });
});

test("a file that has rolled takes no room in the record, and a restart with it changes nothing", () => {
  const { state, roll } = cluster(V1);
  roll(V2);
  const before = state.record;
  roll(V2);
  expect(state.record).toEqual(before);
  expect(Object.values(before.files.differences)).toEqual([{}]);
});

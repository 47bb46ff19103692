import { describe, expect, test } from "vitest";
import type { Clock } from "../../src/base/clock.ts";
import { MemoryStore } from "../support/memory-store.ts";
import { FakeLog, openOn } from "./fake-log.ts";
import { storeContract } from "./store-contract.ts";
import { add, openStore, sequences } from "./support.ts";

const clock: Clock = { now: () => 0, after: () => expect.unreachable(), atEndOfTurn: setImmediate };

describe("the memory store", () => storeContract(async () => new MemoryStore(clock)));
describe("the LMDB store", () => storeContract(() => openStore()));
describe("the log store", () => storeContract(() => openOn(new FakeLog(2 ** 20))));

test("the memory store applies a commit only at the end of the turn, and keeps it when closed", async () => {
  const endOfTurn: (() => void)[] = [];
  const store = new MemoryStore({ ...clock, atEndOfTurn: (action) => endOfTurn.push(action) });
  store.commit([add(1, 1)], () => {});
  expect(sequences(store, 1)).toEqual([]);
  for (const action of endOfTurn) action();
  await store.close();
  expect(sequences(store, 1)).toEqual([1]);
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { SortedList } from "../../src/base/sorted-list.ts";

const ascending = (a, b) => a - b;

test("an empty list has no first item and deletes nothing", () => {
  const list = new SortedList(ascending);
  expect([list.size, list.first, list.firstWhere(() => true), list.delete(1)]).toEqual([
    0,
    undefined,
    undefined,
    false,
  ]);
});

test("an item is deleted only by itself, not by one that sorts the same", () => {
  const list = new SortedList((a, b) => a.rank - b.rank);
  const item = { rank: 1 };
  list.add(item);
  expect(list.delete({ rank: 1 })).toBe(false);
  expect(list.delete(item)).toBe(true);
});

test("thousands of items added backwards come out forwards", () => {
  const list = new SortedList(ascending);
  for (let item = 2999; item >= 0; item--) list.add(item);
  const taken = [];
  while (list.size > 0) {
    taken.push(list.first);
    list.delete(list.first);
  }
  expect(taken).toEqual([...Array(3000).keys()]);
});

test("any runs of additions and deletions leave what a sorted array would hold", () => {
  // Runs, because single items would seldom fill, split or empty a chunk.
  const run = fc.record({
    add: fc.boolean(),
    from: fc.nat(1500),
    length: fc.nat(600),
    step: fc.constantFrom(-1, 1, 3),
  });
  const property = fc.property(fc.array(run, { maxLength: 12 }), fc.nat(2000), (runs, probe) => {
    const list = new SortedList(ascending);
    const model = new Set<number>();
    for (const { add, from, length, step } of runs) {
      for (let index = 0, item = from; index < length; index++, item += step) {
        if (!add && list.delete(item) !== model.delete(item)) return false;
        if (add && !model.has(item)) list.add(item);
        if (add) model.add(item);
      }
    }
    const sorted = [...model].sort(ascending);
    expect([...list]).toEqual(sorted);
    expect([list.size, list.first]).toEqual([sorted.length, sorted[0]]);
    expect(list.firstWhere((item) => item > probe)).toBe(sorted.find((item) => item > probe));
    return true;
  });
  fc.assert(property, { seed: 1 });
});

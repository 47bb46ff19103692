import fc from "fast-check";
import { expect, test } from "vitest";
import { SerialMap } from "../../src/base/serial-map.ts";

test("it behaves as a Map, whichever keys stay behind, and also where they wrap round", () => {
  const steps = fc.array(fc.record({ added: fc.nat(40), taken: fc.array(fc.nat(60)) }), { size: "medium" });
  fc.assert(
    fc.property(fc.constantFrom(0, 2 ** 31 - 50, 2 ** 32 - 50), steps, (first, steps) => {
      const [map, model] = [new SerialMap(), new Map()];
      let next = first;
      for (const { added, taken } of steps) {
        for (let count = 0; count < added; count++, next = (next + 1) >>> 0) {
          map.add(next, `${next}`);
          model.set(next, `${next}`);
        }
        for (const key of taken.map((back) => (next - back) >>> 0)) {
          expect(map.take(key)).toBe(model.get(key));
          model.delete(key);
        }
        expect(map.size).toBe(model.size);
      }
      expect(new Map(map.entries())).toEqual(model);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("it holds more than its ring can", () => {
  const map = new SerialMap();
  const keys = Array.from({ length: 10_000 }, (_, key) => key);
  for (const key of keys) map.add(key, key);
  expect(keys.map((key) => map.take(key))).toEqual(keys);
  expect(map.size).toBe(0);
});

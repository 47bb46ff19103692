import fc from "fast-check";
import { expect, test } from "vitest";
import { indexKey } from "../../src/selector/index.ts";
import { compile, double, float, int, long, matches, message, other } from "./support.ts";

test.each([
  ["a = 'x'", ["x"]],
  ["(('x') = (a))", ["x"]],
  ["a IN ('x', 'y', 'x') OR (a = 'z' OR 'y' = a)", ["x", "y", "z"]],
  ["a = '1' OR a = 1 OR a = 1.0 OR a = 1L OR a = TRUE", ["1", 1, true]],
  ["a = -5 OR a = +6 OR a = -0.0", [-5, 6, 0]],
  ["a = 16777217", [16777217, 16777216]],
])("%s is indexed under %j", (text, keys) => {
  expect(compile(text).index).toEqual({ field: "a", keys });
});

test.each([
  "a = 'x' OR b = 'x'",
  "a = 'x' AND a = 'x'",
  "a = 'x' OR a IS NULL",
  "a <> 'x'",
  "a NOT IN ('x')",
  "a NOT BETWEEN 1 AND 2",
  "NOT a = 'x'",
  "a LIKE 'x'",
  "a = b",
  "a + 1 = 2",
  "1 = 1",
])("%s is not indexed", (text) => {
  expect(compile(text).index).toBeUndefined();
});

test("a value that equals nothing has no key", () => {
  expect([null, other, double(Number.NaN)].map(indexKey)).toEqual([undefined, undefined, undefined]);
});

test("Camel's chain of 5,000 pending requests reads the correlation id once", () => {
  const ids = Array.from({ length: 5_000 }, (_, n) => `Camel-${n}`);
  const selector = compile(ids.map((id) => `JMSCorrelationID='${id}'`).join(" OR "));
  const reads: string[] = [];
  const field = (name: string) => {
    reads.push(name);
    return "Camel-4999";
  };

  expect(selector.index).toEqual({ field: "JMSCorrelationID", keys: ids });
  expect(selector.matches({ field })).toBe(true);
  expect(reads).toEqual(["JMSCorrelationID"]);
  expect(selector.matches(message({ JMSCorrelationID: "Camel-5000" }))).toBe(false);
});

test("an index changes no answer and misses no match", () => {
  // Literals and values cluster where floats and doubles start to round.
  const centres = fc.constantFrom(0n, 2n ** 24n, -(2n ** 31n), 2n ** 53n, 2n ** 60n + 2n ** 36n);
  const near = fc.bigInt(-2n, 2n);
  const literals = fc.constantFrom<(n: bigint) => string>(
    (n) => `${n}`,
    (n) => `${n}L`,
    (n) => `${n}.0`,
    (n) => `'${n}'`,
    (n) => `${n > 0n}`,
  );
  const property = fc.property(
    centres,
    fc.array(fc.tuple(literals, near), { minLength: 1, maxLength: 3 }),
    near,
    (centre, terms, offset) => {
      const text = terms.map(([write, distance]) => `a = ${write(centre + distance)}`).join(" OR ");
      const n = centre + offset;
      const nextFloat = float(Number(n) * (1 + 2 ** -24));
      const numbers = [
        int(Number(BigInt.asIntN(32, n))),
        long(n),
        float(Number(n)),
        nextFloat,
        double(Number(n)),
        double(-0),
      ];
      for (const a of [...numbers, `${n}`, n > 0n, null, other]) {
        const matched = matches(`(${text}) AND TRUE`, { a });
        expect(matches(text, { a })).toBe(matched);
        if (matched) expect(compile(text).index?.keys).toContain(indexKey(a));
      }
    },
  );
  fc.assert(property, { seed: 3, numRuns: 500 });
});

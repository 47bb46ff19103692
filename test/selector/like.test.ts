import fc from "fast-check";
import { expect, test } from "vitest";
import { matches, truth } from "./support.ts";

test.each([
  ["'12%3'", "12993", true],
  ["'12%3'", "1234", false],
  ["'l_se'", "lose", true],
  ["'l_se'", "loose", false],
  ["'a'", "A", false],
  ["''", "", true],
  ["'%%'", "", true],
  ["'_'", "", false],
  ["'_'", "😀", true],
  ["'__'", "😀", false],
  ["'a%b_'", "a\n\nb\n", true],
  ["'a.*'", "abc", false],
  ["'\\_'", "\\x", true],
  ["'\\_%' ESCAPE '\\'", "_foo", true],
  ["'\\_%' ESCAPE '\\'", "bar", false],
  ["'!!!%' ESCAPE '!'", "!%", true],
  ["'%%' ESCAPE '%'", "x", false],
  ["'😀%' ESCAPE '😀'", "%", true],
])("LIKE %s on %j is %s", (pattern, a, expected) => {
  expect(matches(`a LIKE ${pattern}`, { a })).toBe(expected);
});

test("a pattern that would stall a backtracking matcher gets its answer", () => {
  expect(matches(`a LIKE '${"%a".repeat(200)}%b'`, { a: "a".repeat(10_000) })).toBe(false);
});

// Trying each place in turn would take 10^10 steps.
test.each([
  ["in the middle", `%${"a".repeat(10_000)}b%`],
  ["at the end", `%${"a".repeat(10_000)}b`],
  ["with a wildcard", `%a_${"a".repeat(10_000)}b%`],
])("a long run that nearly matches everywhere is found %s of a long value", (_, pattern) => {
  const a = "a".repeat(1_000_000);
  expect([`${a}b`, a].map((text) => matches(`a LIKE '${pattern}'`, { a: text }))).toEqual([true, false]);
});

test("patterns that would take too long are UNKNOWN, for that message alone", () => {
  const selector = `a LIKE '%${"a_".repeat(5000)}b%'`;
  expect(truth(selector, { a: "a".repeat(1_000_000) })).toBe("UNKNOWN");
  expect(truth(selector, { a: `${"a".repeat(10_100)}b` })).toBe("TRUE");
});

test("a run is found after any overlap with itself", () => {
  const word = (units, maxLength) => fc.string({ unit: fc.constantFrom(...units), maxLength, size: "max" });
  const property = fc.property(
    word(["a", "a", "😀", "😀", "_"], 6),
    word(["a", "😀"], 3),
    word(["a", "😀"], 24),
    (one, other, a) => {
      const oracle = new RegExp(`${one.replaceAll("_", ".")}.*${other}`, "u");
      expect(matches(`a LIKE '%${one}%${other}%'`, { a })).toBe(oracle.test(a));
    },
  );
  fc.assert(property, { seed: 3, numRuns: 3_000 });
});

test("LIKE agrees with a regular expression", () => {
  const asRegex = { a: "a", "😀": "😀", "%": ".*", _: ".", "!%": "%", "!!": "!" };
  const patterns = fc.array(fc.constantFrom(...Object.entries(asRegex)), { maxLength: 6 });
  const texts = fc.string({ unit: fc.constantFrom("a", "a", "😀", "%", "!", "\n"), maxLength: 6 });
  const property = fc.property(patterns, texts, (parts, a) => {
    const oracle = new RegExp(`^${parts.map(([, regex]) => regex).join("")}$`, "su");
    expect(matches(`a LIKE '${parts.map(([like]) => like).join("")}' ESCAPE '!'`, { a })).toBe(oracle.test(a));
  });
  fc.assert(property, { seed: 2, numRuns: 3_000 });
});

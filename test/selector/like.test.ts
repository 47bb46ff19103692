import fc from "fast-check";
import { expect, test } from "vitest";
import { matches } from "./support.ts";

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

import { expect, test } from "vitest";
import { double, float, int, long, matches, truth } from "./support.ts";

test.each([
  ["int addition wraps", "2147483647 + 1 = -2147483648"],
  ["int multiplication keeps its low bits", "2147483647 * 2147483647 = 1"],
  ["the least int is an int", "-2147483648 - 1 = 2147483647"],
  ["the least int is its own negation", "-(-2147483648) = -2147483648 AND -2147483648 / -1 = -2147483648"],
  ["a long operand widens the sum", "2147483647 + 1L = 2147483648"],
  ["long addition wraps", "9223372036854775807 + 1 = -9223372036854775808"],
  ["the least long is its own negation", "- -9223372036854775808 = -0x8000000000000000"],
  ["longs are exact beyond 2^53", "9007199254740993 > 9007199254740992"],
  ["a long is rounded when it meets a double", "9007199254740993 = 9007199254740992.0"],
  ["integer division truncates toward zero", "7 / 2 = 3 AND -7 / 2 = -3 AND -7L / 2 = -3"],
  ["a remainder has the dividend's sign", "-7 % 2 = -1 AND 7L % -2 = 1 AND 7.5 % 2 = 1.5"],
  ["promotion happens step by step", "7 / 2 * 2.0 = 6 AND 7 / 2.0 * 2 = 7"],
  ["a double divided by zero is infinite", "1.0 / 0 > 1e308 AND 1 / -0.0 < -1e308"],
  ["an int has no negative zero", "1.0 / (0 * -1) > 0 AND 1.0 / -0 > 0 AND 1.0 / -(0) > 0"],
])("%s", (_, text) => {
  expect(matches(text)).toBe(true);
});

test.each([
  ["a float differs from the double with the same digits", "a <> 1.1", float(1.1)],
  ["a float equals a double that it holds exactly", "a = 1.5", float(1.5)],
  ["an int is rounded when it meets a float", "a = 16777217", float(16777216)],
  ["float arithmetic rounds each result", "a + 1 - a = 0 AND a + 1.0 - a = 1", float(16777216)],
  ["a long is rounded to a float only once", `a = ${2n ** 60n + 2n ** 36n + 1n}`, float(2 ** 60 + 2 ** 37)],
  ["so is a negative long", `a = -${2n ** 60n + 2n ** 36n + 1n}`, float(-(2 ** 60 + 2 ** 37))],
  ["NaN equals nothing and has no order", "a <> a AND NOT (a = a OR a < 0 OR a >= 0)", double(Number.NaN)],
  ["a long property equals an int literal", "a = 5", long(5n)],
  ["an int property equals a double literal", "a = 5.0", int(5)],
])("%s", (_, text, a) => {
  expect(matches(text, { a })).toBe(true);
});

test.each(["1 / 0 = 0", "1 % 0 = 0", "1L / 0 <> 0", "1 % 0L <> 0"])("%s matches neither way", (text) => {
  expect(truth(text)).toBe("UNKNOWN");
});

import { expect, test } from "vitest";
import { simulate } from "./simulate.ts";

const { SEED, SEEDS, FIRST_SEED = 1, MODE } = process.env;
const count = Number(SEEDS ?? (MODE === "simulate" ? 1000 : 200));
const seeds = SEED?.split(",").map(Number) ?? Array.from({ length: count }, (_, n) => Number(FIRST_SEED) + n);

test.each(seeds)("the guarantees hold for seed %i", (seed) => {
  simulate(seed);
});

test("a seed always plays out in the same way", () => {
  const trace = () => {
    const { receipts, faults } = simulate(seeds[0]);
    return [faults, receipts.map(({ id, atMs, consumer, fate }) => [id, atMs, consumer, fate])];
  };
  expect(trace()).toEqual(trace());
});

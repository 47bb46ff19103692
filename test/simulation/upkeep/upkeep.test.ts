import { expect, test } from "vitest";
import { measureUpkeep } from "./measure.ts";

test("upkeep, and the news of a death, cost no more for each pair of engines in a larger cluster", async () => {
  const perPair = async (size) =>
    Object.values(await measureUpkeep(size)).map(({ bytes }) => bytes / (size * (size - 1)));
  const [small, large] = [await perPair(4), await perPair(8)];
  for (const [at, bytes] of large.entries()) expect(bytes).toBeLessThan(1.5 * small[at]);
});

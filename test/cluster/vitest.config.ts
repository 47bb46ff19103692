import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  root: fileURLToPath(new URL(".", import.meta.url)),
  // Node 20 has no `await using`, so it is compiled away.
  oxc: { target: "node20" },
  // One file at a time, because servers that are starved of processor time hold needless elections.
  test: { include: ["*.test.ts"], fileParallelism: false, testTimeout: 90_000, hookTimeout: 60_000 },
});

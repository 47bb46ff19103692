import { defineConfig } from "vitest/config";

export default defineConfig({
  // Node 20 has no `await using`, so it is compiled away.
  oxc: { target: "node20" },
  test: { include: ["test/**/*.test.ts"], testTimeout: 30_000, hookTimeout: 30_000 },
});

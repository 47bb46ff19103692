import { defineConfig } from "vitest/config";

export default defineConfig({
  // Node 20 has no `await using`, so it is compiled away.
  oxc: { target: "node20" },
  test: {
    include: ["test/**/*.test.ts"],
    // These need the registry, NATS, Chromium and strace. Each has a configuration of its own.
    exclude: ["test/package/**", "test/nats/**", "test/browser/**", "test/power-cut/**"],
    // The default leaves a core idle, which is half of a small machine.
    maxWorkers: "100%",
    // No test replaces a module, and loading them anew for each file took a third of the time.
    isolate: false,
    testTimeout: 30_000,
    hookTimeout: 30_000,
  },
});

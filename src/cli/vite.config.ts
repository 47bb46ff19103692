import { defineConfig } from "vite";

// The broker starts 0.25 s sooner from a few modules than from hundreds. Libraries stay outside.
export default defineConfig({
  build: {
    ssr: "main.ts",
    target: "node20",
    outDir: "../../dist",
    emptyOutDir: false,
    rolldownOptions: { output: { entryFileNames: "cli/main.js", chunkFileNames: "cli/[name].js" } },
  },
  logLevel: "warn",
});

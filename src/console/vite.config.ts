import { defineConfig } from "vite";

export default defineConfig({
  // Relative, so that a proxy may serve the console under a path.
  base: "./",
  // The page's Content-Security-Policy allows nothing inline, and no data: URL.
  build: { outDir: "../../dist/console", emptyOutDir: true, assetsInlineLimit: 0, modulePreload: false },
  logLevel: "warn",
});

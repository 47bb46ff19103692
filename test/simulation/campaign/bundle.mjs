import { mkdirSync, mkdtempSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "vite";

const ROOT = new URL("../../../", import.meta.url);
const pathOf = (file) => fileURLToPath(new URL(file, ROOT));

/** The scripted peer imports `expect` for methods that the simulation never calls. */
const withoutVitest = {
  name: "without-vitest",
  enforce: "pre",
  resolveId: (id) => (id === "vitest" ? "\0vitest" : undefined),
  load: (id) => (id === "\0vitest" ? "export let expect;" : undefined),
};

/** Two levels down, because the source reads its version from `../../package.json`. */
export function makeFolder() {
  mkdirSync(pathOf("target"), { recursive: true });
  return mkdtempSync(pathOf("target/simulation-"));
}

/** Builds `entry` as one file in `folder`, and returns its path. A `plant` changes the source on its way in. */
export async function bundle(folder, { entry = "test/simulation/campaign/worker.ts", name = "sound", plant } = {}) {
  const planted = plant && { path: pathOf(plant.file), source: sourceWith(plant) };
  await build({
    configFile: false,
    logLevel: "error",
    plugins: [
      withoutVitest,
      { name: "plant", enforce: "pre", load: (id) => (id === planted?.path ? planted.source : undefined) },
    ],
    ssr: { noExternal: true },
    build: {
      ssr: pathOf(entry),
      target: "node20",
      outDir: folder,
      emptyOutDir: false,
      rolldownOptions: { output: { entryFileNames: `${name}.mjs` } },
    },
  });
  return `${folder}/${name}.mjs`;
}

function sourceWith({ file, sound, broken }) {
  const pieces = readFileSync(pathOf(file), "utf8").split(sound);
  if (pieces.length !== 2) throw new Error(`${file} must hold this once, for a bug to be planted there: ${sound}`);
  return pieces.join(broken);
}

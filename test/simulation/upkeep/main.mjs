import { rm } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { Command, InvalidArgumentError } from "commander";
import { bundle, makeFolder } from "../campaign/bundle.mjs";

const SITUATIONS = {
  withoutClients: "an idle second, no clients",
  withClients: "an idle second, a consumer on each",
  takeover: "a takeover, until 5 s after",
};
const COLUMNS = { messages: "messages", frames: "frames", bytes: "bytes", kvReads: "KV reads", kvWrites: "KV writes" };

const { sizes } = new Command("npm run simulate:upkeep --")
  .description("Runs clusters of several sizes on a virtual clock, and counts what their upkeep sends.")
  .option("--sizes <list>", "how many engines, with commas", (list) => list.split(",").map(sizeOf), [3, 10, 30, 100])
  .parse()
  .opts();

const folder = makeFolder();
try {
  const program = await bundle(folder, { entry: "test/simulation/upkeep/measure.ts" });
  const { measureUpkeep } = await import(pathToFileURL(program));
  printRow("engines", "whole cluster, in", Object.values(COLUMNS));
  for (const size of sizes) {
    for (const [situation, counts] of Object.entries(await measureUpkeep(size))) {
      const figures = Object.keys(COLUMNS).map((column) => Math.round(counts[column]).toLocaleString("en"));
      printRow(String(size), SITUATIONS[situation], figures);
    }
  }
} finally {
  await rm(folder, { recursive: true });
}

function printRow(size, situation, figures) {
  console.log(`${size.padStart(7)}  ${situation.padEnd(36)}${figures.map((figure) => figure.padStart(14)).join("")}`);
}

function sizeOf(text) {
  if (!Number.isInteger(Number(text)) || Number(text) < 2)
    throw new InvalidArgumentError("Each must be a whole number, from 2.");
  return Number(text);
}

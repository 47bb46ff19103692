import { rm } from "node:fs/promises";
import { Command, InvalidArgumentError, Option } from "commander";
import { bundle, makeFolder } from "./bundle.mjs";
import { PLANTS } from "./plants.mjs";
import { play } from "./play.mjs";

const PROGRESS_EVERY = 1000;

const options = new Command("npm run simulate --")
  .description("Plays engines under faults, one run for each seed, and checks the guarantees.")
  .option("--first <seed>", "the first seed of the range", wholeNumber, 1)
  .option("--seeds <count>", "how many seeds the range has", wholeNumber, 1000)
  .option("--seed <list>", "these seeds, with commas, instead of a range", (list) => list.split(",").map(wholeNumber))
  .option("--workers <count>", "how many threads play", wholeNumber, 1)
  .addOption(new Option("--plant <bug>", "find a bug that is put there").choices([...Object.keys(PLANTS), "all"]))
  .parse()
  .opts();
const seeds = options.seed ?? Array.from({ length: options.seeds }, (_, n) => options.first + n);

const folder = makeFolder();
try {
  process.exitCode = (await (options.plant ? hunt() : campaign())) ? 0 : 1;
} finally {
  await rm(folder, { recursive: true });
}

async function campaign() {
  const program = await bundle(folder);
  const [failed, seedsWith, startMs, cpuBefore] = [[], new Map(), performance.now(), process.cpuUsage()];
  let played = 0;
  const progress = () =>
    `${played} of ${seeds.length} seeds in ${Math.round((performance.now() - startMs) / 1000)} s, ${failed.length} failed`;
  await play(program, seeds, options.workers, ({ seed, failure, features }) => {
    for (const feature of features) seedsWith.set(feature, (seedsWith.get(feature) ?? 0) + 1);
    if (failure !== undefined) {
      failed.push(seed);
      console.log(`${failure}\n`);
    }
    if (++played % PROGRESS_EVERY === 0 && played < seeds.length) console.log(progress());
  });
  const { user, system } = process.cpuUsage(cpuBefore);
  console.log("Seeds that had:");
  for (const feature of [...seedsWith.keys()].sort()) console.log(`  ${feature.padEnd(28)}${seedsWith.get(feature)}`);
  console.log(`${progress()}; ${((user + system) / 1000 / played).toFixed(1)} ms of CPU for each`);
  if (failed.length > 0) console.log(`Replay them with: npm run simulate -- --seed ${failed.sort((a, b) => a - b)}`);
  return failed.length === 0;
}

/** A seed that fails without the bug too would prove nothing, so each catch is played again on the sound source. */
async function hunt() {
  const sound = await bundle(folder);
  let allCaught = true;
  for (const name of options.plant === "all" ? Object.keys(PLANTS) : [options.plant]) {
    const caught = await firstFailure(await bundle(folder, { name, plant: PLANTS[name] }), seeds);
    const isProof = caught !== undefined && (await firstFailure(sound, [caught.seed])) === undefined;
    allCaught &&= isProof;
    const verdict = isProof
      ? `caught by seed ${caught.seed}: ${caught.failure.split("\n")[1]}`
      : `NOT CAUGHT: ${caught ? `seed ${caught.seed} fails without it too` : `${seeds.length} seeds pass`}`;
    console.log(`${name.padEnd(24)}${verdict}`);
  }
  return allCaught;
}

async function firstFailure(program, candidates) {
  let first;
  await play(program, candidates, Math.min(options.workers, candidates.length), (result) => {
    if (result.failure !== undefined && result.seed < (first?.seed ?? Infinity)) first = result;
    return first !== undefined;
  });
  return first;
}

function wholeNumber(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number, from 1.");
  return Number(text);
}

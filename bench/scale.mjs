// Usage: npm run bench:scale [-- NAME...]
import { backlog } from "./scale/backlog.mjs";
import { connections } from "./scale/connections.mjs";
import { largeMessage } from "./scale/large-message.mjs";
import { soak } from "./scale/soak.mjs";
import { stalledConsumer } from "./scale/stalled-consumer.mjs";

/** Each takes the share of its full size to run at, and yields its figures. */
const SIZED = { backlog, connections, "large-message": largeMessage, "stalled-consumer": stalledConsumer };
const RUNS = {
  ...Object.fromEntries(Object.entries(SIZED).map(([name, run]) => [name, [() => run(0.1), () => run(1)]])),
  soak: [soak],
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(RUNS);
const unknown = names.find((name) => !Object.hasOwn(RUNS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from ${Object.keys(RUNS).join(", ")}.`);
  process.exit(1);
}

for (const name of names) {
  for (const run of RUNS[name]) {
    console.log(`\n${name}`);
    for await (const { what, value, unit = "", atMost = Infinity, atLeast = 0 } of run()) {
      const isMissed = value > atMost || value < atLeast;
      const miss = isMissed ? `  MISSES its bound of ${value > atMost ? atMost : atLeast}` : "";
      console.log(
        `  ${what}: ${value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 })} ${unit}${miss}`,
      );
      if (isMissed) process.exitCode = 1;
    }
  }
}

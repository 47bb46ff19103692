// Usage: npm run bench:scale [-- NAME...]
import { backlog } from "./scale/backlog.mjs";
import { connections } from "./scale/connections.mjs";
import { fanOut } from "./scale/fan-out.mjs";
import { idleQueues } from "./scale/idle-queues.mjs";
import { largeMessage } from "./scale/large-message.mjs";
import { memoryCount } from "./scale/memory-count.mjs";
import { natsBacklog } from "./scale/nats-backlog.mjs";
import { natsFanOut } from "./scale/nats-fan-out.mjs";
import { soak } from "./scale/soak.mjs";
import { stalledConsumer } from "./scale/stalled-consumer.mjs";
import { subscriptions } from "./scale/subscriptions.mjs";

import { chosenFrom } from "./support/arguments.mjs";

/** Each takes the share of its full size to run at, and yields its figures. */
const SIZED = {
  backlog,
  connections,
  "idle-queues": idleQueues,
  "large-message": largeMessage,
  "nats-backlog": natsBacklog,
  "stalled-consumer": stalledConsumer,
  subscriptions,
};
const RUNS = {
  ...Object.fromEntries(Object.entries(SIZED).map(([name, run]) => [name, [() => run(0.1), () => run(1)]])),
  "fan-out": [fanOut],
  "memory-count": [memoryCount],
  "nats-fan-out": [natsFanOut],
  soak: [soak],
};

for (const name of chosenFrom(Object.keys(RUNS))) {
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

// Takes a store through the steps in a file. What it prints is in the trace, in order with its writes.
import { readFileSync, writeSync } from "node:fs";
import { deserialize } from "node:v8";
import { openLocalStore } from "../../dist/store/local/open.js";

const { folder, checkpointBytes, steps } = deserialize(readFileSync(process.argv[2]));
const store = await openLocalStore(folder, checkpointBytes);

async function succeeds(step) {
  if (step === "stop") return store.close().then(() => true);
  if (step === "raise the flag") return store.overrun.raise();
  return new Promise((resolve) => store.commit(step, (error) => resolve(!error)));
}

for (const step of steps) {
  writeSync(1, "begun");
  writeSync(1, (await succeeds(step)) ? "acknowledged" : "refused");
}
// Without a step that stops the store, this is a crash of the process alone. It waits for a checkpoint to end, since
// strace cannot tell the result of a call during which its process is killed.
process.once("beforeExit", () => process.kill(process.pid, "SIGKILL"));

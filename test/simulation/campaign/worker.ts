import { parentPort } from "node:worker_threads";
import { simulate } from "../simulate.ts";

// Allocating the slabs that small buffers are cut from was a twentieth of a run.
Buffer.poolSize = 2 ** 20;

parentPort.on("message", async (seed: number) => {
  const { failure, features } = await simulate(seed);
  parentPort.postMessage({ seed, failure, features });
});

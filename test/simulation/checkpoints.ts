import { CHECKPOINT_BYTES, type Checkpoint } from "../support/memory-store.ts";
import { Random } from "./random.ts";

/**
 * Decides after each commit whether a checkpoint follows: in some seeds nearly always, and in some only when much is
 * pending. It has its own source of chance, since a checkpoint must change nothing else that a seed plays.
 */
export function planCheckpoints(seed: number) {
  const random = new Random(seed ^ 0x5bd1e995);
  const share = random.pick([0, 0.02, 0.2, 0.8]);
  return (pendingBytes: number): Checkpoint => {
    if (pendingBytes <= CHECKPOINT_BYTES && !random.chance(share)) return "none";
    return random.chance(0.2) ? "deletions" : "whole";
  };
}

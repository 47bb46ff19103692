import type { Entry } from "./entry.ts";
import { SCAN_BUDGET, scanCostOf } from "./scan-budget.ts";

export interface SweepOptions {
  readonly entries: readonly Entry[];
  /** Calls back in a later turn of the event loop. */
  pause(resume: () => void): void;
  /** Returns whether the entry counts. By then the entry may have gone to a consumer. */
  visit(entry: Entry): boolean;
  done(count: number): void;
}

/** Visits the entries, and pauses after each `SCAN_BUDGET`. A short queue is done within the call. */
export function sweep(options: SweepOptions, from = 0, countSoFar = 0): void {
  const { entries, pause, visit, done } = options;
  let [at, count] = [from, countSoFar];
  for (let cost = 0; at < entries.length && cost < SCAN_BUDGET; at++) {
    const entry = entries[at] as Entry;
    cost += scanCostOf(entry);
    if (visit(entry)) count++;
  }
  if (at === entries.length) done(count);
  else pause(() => sweep(options, at, count));
}

import type { Clock } from "../../base/clock.ts";
import type { Entry } from "./entry.ts";
import { effortOf, STINT_EFFORT } from "./stint.ts";

export interface PurgeOptions {
  readonly entries: readonly Entry[];
  readonly clock: Clock;
  /** Returns whether it did. By then the entry may have gone to a consumer. */
  discardIfDoomed(entry: Entry): boolean;
  done(purged: number): void;
}

/** Works through the entries a stint at a time. A short queue is done within the call. */
export function purge(options: PurgeOptions, from = 0, purgedSoFar = 0): void {
  const { entries, clock, discardIfDoomed, done } = options;
  let [at, purged] = [from, purgedSoFar];
  for (let effort = 0; at < entries.length && effort < STINT_EFFORT; at++) {
    const entry = entries[at] as Entry;
    effort += effortOf(entry);
    if (discardIfDoomed(entry)) purged++;
  }
  if (at === entries.length) done(purged);
  else clock.atEndOfTurn(() => purge(options, at, purged));
}

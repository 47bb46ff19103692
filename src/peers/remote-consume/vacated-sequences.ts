import { RecentSet } from "../../base/recent-set.ts";

/**
 * The sequences that remote deliveries have left free in one queue. Only these may be taken again by a returned message,
 * whatever a peer says, since two messages with one sequence would overwrite each other in the store.
 */
export class VacatedSequences {
  readonly #inThisRun = new RecentSet<number>();
  /** The sequences up to this one were given out in earlier runs, and their messages had left when this one began. */
  readonly #leftUpTo: number;
  readonly #reclaimed = new Set<number>();

  constructor(leftUpTo: number) {
    this.#leftUpTo = leftUpTo;
  }

  add(sequence: number): void {
    this.#inThisRun.add(sequence);
  }

  /** Returns whether the sequence was free, which it then no longer is. */
  reclaim(sequence: number, isOfThisRun: boolean): boolean {
    if (isOfThisRun) return this.#inThisRun.delete(sequence);
    if (sequence === 0 || sequence > this.#leftUpTo || this.#reclaimed.has(sequence)) return false;
    this.#reclaimed.add(sequence);
    return true;
  }
}

import type { SortedList } from "../../base/sorted-list.ts";
import type { Selector } from "../../selector/index.ts";
import type { Backlog } from "./backlog.ts";
import { type Entry, PRIORITIES } from "./entry.ts";

/** How one consumer finds its next message in a backlog. */
export interface Search {
  /** Starts a run of calls to `next`, during which the backlog may only shrink. */
  begin(): void;
  next(): Entry | undefined;
  /** An entry has come back to the backlog, perhaps to a place that the search has passed. */
  reconsider(entry: Entry): void;
  /** What is wanted has changed, so nothing that was passed over may stay so. */
  restart(): void;
}

type Wanted = (entry: Entry) => boolean;

export function searchFor(selector: Selector | undefined, backlog: Backlog, wanted: Wanted): Search {
  return selector?.index ? new IndexSearch(backlog, selector.index, wanted) : new Scan(backlog, wanted);
}

/** Walks the backlog, and remembers how far it got, so that an unwanted entry is looked at only once. */
export class Scan implements Search {
  readonly #backlog: Backlog;
  readonly #wanted: Wanted;
  /** For each priority, the rank of the last entry passed over. New entries join their priority behind it. */
  readonly #passed: number[] = new Array(PRIORITIES).fill(-1);

  constructor(backlog: Backlog, wanted: Wanted) {
    this.#backlog = backlog;
    this.#wanted = wanted;
  }

  begin(): void {}

  next(): Entry | undefined {
    let entry = this.after(-1);
    while (entry !== undefined) {
      const { priority, rank } = entry;
      let passed = this.#passed[priority] as number;
      if (rank > passed) {
        if (this.#wanted(entry)) return entry;
        passed = this.#passed[priority] = rank;
      }
      entry = this.after(passed);
    }
    return undefined;
  }

  passOver({ priority, rank }: Entry): void {
    this.#passed[priority] = rank;
  }

  restart(): void {
    this.#passed.fill(-1);
  }

  reconsider(entry: Entry): void {
    const { priority, rank } = entry;
    if (rank <= (this.#passed[priority] as number) && this.#wanted(entry)) this.#passed[priority] = rank - 1;
  }

  protected after(rank: number): Entry | undefined {
    return rank < 0 ? this.#backlog.entries.first : this.#backlog.after(rank);
  }
}

/** Looks only at the entries whose field has one of the selector's values, however many others wait. */
class IndexSearch extends Scan {
  readonly #backlog: Backlog;
  readonly #index: NonNullable<Selector["index"]>;
  #buckets: SortedList<Entry>[] = [];

  constructor(backlog: Backlog, index: NonNullable<Selector["index"]>, wanted: Wanted) {
    super(backlog, wanted);
    this.#backlog = backlog;
    this.#index = index;
  }

  override begin(): void {
    const index = this.#backlog.indexOn(this.#index.field);
    this.#buckets = this.#index.keys.map((key) => index.bucket(key)).filter((bucket) => bucket !== undefined);
  }

  protected override after(rank: number): Entry | undefined {
    let best: Entry | undefined;
    for (const bucket of this.#buckets) {
      const entry = bucket.firstWhere((other) => other.rank > rank);
      if (entry !== undefined && (best === undefined || entry.rank < best.rank)) best = entry;
    }
    return best;
  }
}

/**
 * The two most recently used states of a neighbour. A process that was taken over can link between two links of its
 * successor, and what has been received from the successor must outlast that.
 */
export class RecentStates<State> {
  #latest: State | undefined;
  #previous: State | undefined;

  get latest(): State | undefined {
    return this.#latest;
  }

  get both(): State[] {
    return [this.#latest, this.#previous].filter((state) => state !== undefined);
  }

  /** Finds or creates a state, and makes it the latest. */
  use(matches: (state: State) => boolean, create: () => State): State {
    const [latest, previous] = [this.#latest, this.#previous];
    if (latest !== undefined && matches(latest)) return latest;
    this.#latest = previous !== undefined && matches(previous) ? previous : create();
    this.#previous = latest;
    return this.#latest;
  }
}

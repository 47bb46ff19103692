/** Hands out channel numbers or link handles, reusing freed ones so that they stay small. */
export class NumberPool {
  readonly #freed: number[] = [];
  #next = 0;

  take(): number {
    return this.#freed.pop() ?? this.#next++;
  }

  free(number: number): void {
    this.#freed.push(number);
  }
}

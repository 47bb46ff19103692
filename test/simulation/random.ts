/** A stream of choices that its seed decides. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = seed;
  }

  /** From 0 to just under 1: a counter, scrambled so that neighbouring seeds have nothing in common. */
  fraction() {
    this.#state = (this.#state + 0x9e37_79b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x85eb_ca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2_ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  between(least: number, most: number) {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  chance(probability: number) {
    return this.fraction() < probability;
  }

  pick<T>(choices: readonly T[]) {
    return choices[this.between(0, choices.length - 1)];
  }

  several<T>(least: number, most: number, make: (index: number) => T) {
    return Array.from({ length: this.between(least, most) }, (_, index) => make(index));
  }
}

/** A bound that prints as a refusal should give it: with its setting, if it has one. */
export class Limit {
  readonly most: number;
  readonly #text: string;

  constructor(most: number, setting?: string, format: (most: number) => string = String) {
    this.most = most;
    this.#text = setting === undefined ? format(most) : `${setting}: ${format(most)}`;
  }

  toString(): string {
    return this.#text;
  }
}

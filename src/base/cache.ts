const MAX_ENTRIES = 10_000;

/** Remembers what can be worked out again. Clients choose the keys, so when it is full it starts afresh. */
export class Cache<Value> {
  readonly #entries = new Map<string, Value>();

  get(key: string): Value | undefined {
    return this.#entries.get(key);
  }

  remember(key: string, value: Value): Value {
    if (this.#entries.size === MAX_ENTRIES) this.#entries.clear();
    this.#entries.set(key, value);
    return value;
  }

  clear(): void {
    this.#entries.clear();
  }
}

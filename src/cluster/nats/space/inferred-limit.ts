import { ACCOUNT_LAG_MS, type ServerLimit } from "./limits.ts";

/** An inferred limit is too low once another account frees space, which nothing here would show. */
const LIFETIME_MS = 300_000;

/** For servers that do not report their limits: what the account held when one of them was full. */
export class InferredLimit {
  readonly #fullAtMs = performance.now();
  readonly #releasedBytes: number;
  #limitBytes: number | undefined;

  /** `releasedBytes` is the size of the reserve that is deleted because the server is full. */
  constructor(releasedBytes: number) {
    this.#releasedBytes = releasedBytes;
  }

  /** Until the account's usage is up to date, nothing counts as free. */
  get isSettled(): boolean {
    return performance.now() - this.#fullAtMs > ACCOUNT_LAG_MS;
  }

  limits(usedBytes: number, lagBytes: number): ServerLimit[] {
    if (performance.now() - this.#fullAtMs > LIFETIME_MS) return [];
    if (this.isSettled) this.#limitBytes ??= usedBytes + this.#releasedBytes;
    const limitBytes = this.#limitBytes ?? usedBytes;
    const freeBytes = limitBytes - usedBytes;
    return [{ server: undefined, subject: "JetStream", setting: "max_file_store", limitBytes, freeBytes, lagBytes }];
  }
}

/** Bytes that are held against a limit. They are also added to a `total`, which several budgets may share. */
export class Budget {
  readonly maxBytes: number;
  readonly #total: { bytes: number };
  #heldBytes = 0;

  constructor(maxBytes: number, total: { bytes: number }) {
    this.maxBytes = maxBytes;
    this.#total = total;
  }

  /** Returns false, and takes nothing, if they do not fit. */
  take(bytes: number): boolean {
    if (this.#heldBytes + bytes > this.maxBytes) return false;
    this.#heldBytes += bytes;
    this.#total.bytes += bytes;
    return true;
  }

  giveBack(bytes: number): void {
    this.#heldBytes -= bytes;
    this.#total.bytes -= bytes;
  }
}

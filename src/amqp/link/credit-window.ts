import type { Receiver } from "./receiver.ts";

/** How many messages one link may have on their way in. Those that wait for room or for a commit count. */
const SIZE = 1000;

/** Keeps a link in credit as its messages are answered. */
export class CreditWindow {
  readonly #link: Receiver;
  #unanswered = 0;
  #isShut: boolean;

  constructor(link: Receiver, isShut = false) {
    this.#link = link;
    this.#isShut = isShut;
    if (!isShut) link.setCredit(SIZE);
  }

  /** The sender has spent or given back all of its credit, and so has nothing on the wire. */
  get isDrained(): boolean {
    return this.#link.credit === 0;
  }

  get unanswered(): number {
    return this.#unanswered;
  }

  shut(): void {
    this.#isShut = true;
    this.#link.drain(this.#link.credit);
  }

  reopen(): void {
    this.#isShut = false;
    this.#link.setCredit(SIZE - this.#unanswered);
  }

  onArrived(): void {
    this.#unanswered++;
  }

  onAnswered(): void {
    const grantable = SIZE - --this.#unanswered;
    if (this.#isShut) return;
    // In large steps, to save frames; but a link that has run dry gets whatever there is.
    if (grantable - this.#link.credit >= SIZE / 2 || this.#link.credit === 0) this.#link.setCredit(grantable);
  }
}

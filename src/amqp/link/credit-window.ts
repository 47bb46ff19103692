import type { Receiver } from "./receiver.ts";

/** How many messages one link may have on their way in. Those that wait for room or for a commit count. */
const SIZE = 1000;

/** Keeps a link in credit as its messages are answered. */
export class CreditWindow {
  readonly #link: Receiver;
  #unanswered = 0;

  constructor(link: Receiver) {
    this.#link = link;
    link.setCredit(SIZE);
  }

  onArrived(): void {
    this.#unanswered++;
  }

  onAnswered(): void {
    const grantable = SIZE - --this.#unanswered;
    // In large steps, to save frames; but a link that has run dry gets whatever there is.
    if (grantable - this.#link.credit >= SIZE / 2 || this.#link.credit === 0) this.#link.setCredit(grantable);
  }
}

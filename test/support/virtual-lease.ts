/** A lease that lapses when a test says so. */
export class VirtualLease {
  lapse: Error | undefined;
  #waiting = [];

  whenRenewed(action) {
    this.#waiting.push(action);
  }

  /** Or a dead engine would wake at the renewal, and read a store that its successor has changed. */
  forgetHolder() {
    this.#waiting = [];
  }

  renew() {
    this.lapse = undefined;
    for (const action of this.#waiting.splice(0)) action();
  }
}

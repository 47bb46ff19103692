/** A lease that lapses when a test says so. */
export class VirtualLease {
  lapse: Error | undefined;
  #waiting = [];

  whenRenewed(action) {
    this.#waiting.push(action);
  }

  renew() {
    this.lapse = undefined;
    for (const action of this.#waiting.splice(0)) action();
  }
}

export interface QueuedTimer {
  readonly atMs: number;
  readonly action: () => void;
}

/** Timers by their times, and at one time in the order in which they were set. A cluster of 100 has tens of thousands. */
export class TimerQueue {
  size = 0;
  /** The times that have timers, the next last. They are far fewer than the timers. */
  readonly #times: number[] = [];
  readonly #timersAt = new Map<number, Set<QueuedTimer>>();

  add(timer: QueuedTimer) {
    if (!this.#timersAt.has(timer.atMs)) {
      this.#timersAt.set(timer.atMs, new Set());
      this.#times.splice(this.#placeOf(timer.atMs), 0, timer.atMs);
    }
    this.#timersAt.get(timer.atMs).add(timer);
    this.size++;
  }

  delete(timer: QueuedTimer) {
    const timers = this.#timersAt.get(timer.atMs);
    if (!timers?.delete(timer)) return;
    this.size--;
    if (timers.size > 0) return;
    this.#timersAt.delete(timer.atMs);
    this.#times.splice(this.#placeOf(timer.atMs), 1);
  }

  takeDueBy(untilMs: number) {
    const atMs = this.#times.at(-1);
    if (atMs === undefined || atMs > untilMs) return undefined;
    const [timer] = this.#timersAt.get(atMs);
    this.delete(timer);
    return timer;
  }

  #placeOf(atMs: number) {
    let [low, high] = [0, this.#times.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#times[middle] <= atMs) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

import type { Clock, Timer } from "../base/clock.ts";

/** Node runs a timer with a longer delay at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),

  after(delayMs: number, action: () => void): Timer {
    let timeout: NodeJS.Timeout;
    const wait = (leftMs: number): void => {
      timeout =
        leftMs > MAX_DELAY_MS ? setTimeout(wait, MAX_DELAY_MS, leftMs - MAX_DELAY_MS) : setTimeout(action, leftMs);
    };
    wait(Math.max(0, Math.ceil(delayMs)));
    return { cancel: () => clearTimeout(timeout) };
  },

  atEndOfTurn(action: () => void): void {
    setImmediate(action);
  },
};

import type { Clock } from "../../../src/base/clock.ts";

const REQUEST_TIMEOUT_MS = 3000;

/** One process's connection to NATS, which can be slow or broken. */
export class NatsLink {
  /** Why it is broken, once the process knows that. */
  outage: string | undefined;
  reconnections = 0;
  /** Added to the delay in each direction. */
  slownessMs = 0;
  #breaks = 0;
  #held: (() => void)[] = [];

  /** Nothing crosses until every break has been mended. */
  break() {
    this.#breaks++;
  }

  noticeBreak() {
    if (this.#breaks > 0) this.outage = "NATS cannot be reached";
  }

  mend() {
    if (--this.#breaks > 0) return;
    if (this.outage !== undefined) this.reconnections++;
    this.outage = undefined;
    for (const arrive of this.#held.splice(0)) arrive();
  }

  /** `clock` is the process's, so nothing arrives once that has died. */
  cross(clock: Clock, delayMs: number, arrive: () => void) {
    clock.after(delayMs + this.slownessMs, () => {
      if (this.#breaks === 0) arrive();
      else this.#held.push(() => clock.after(0, arrive));
    });
  }

  /** A request that has timed out may still be carried out, when the link is mended. */
  request<Answer>(clock: Clock, delayMs: () => number, serve: () => Promise<Answer>) {
    return new Promise<Answer>((resolve, reject) => {
      if (this.outage !== undefined) throw new Error("NATS is not connected");
      const timeout = clock.after(REQUEST_TIMEOUT_MS, () => reject(new Error("NATS did not answer")));
      this.cross(clock, delayMs(), async () => {
        const answer = await serve();
        this.cross(clock, delayMs(), () => {
          timeout.cancel();
          resolve(answer);
        });
      });
    });
  }
}

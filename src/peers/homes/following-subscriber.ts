import type { Clock } from "../../base/clock.ts";
import {
  type Answered,
  type CloseReason,
  type ConsumerHandle,
  type DeliveryTarget,
  type Eviction,
  forwardingTo,
  HOME_MOVED,
  isAboutMove,
  Refusal,
  type SubscriptionHome,
  whenRegistered,
} from "../../engine/index.ts";

const RETRY_MS = 20;
const ENDED = new Refusal(
  "not-found",
  "the subscription may have missed messages: the engine that held it restarted or could not reach its consumers",
  true,
);

export interface FollowingSubscriberOptions {
  readonly deliveryTarget: DeliveryTarget;
  readonly isDurable: boolean;
  readonly clock: Clock;
  isStopped(): boolean;
  find(done: Answered<SubscriptionHome>): void;
  open(home: SubscriptionHome, deliveryTarget: DeliveryTarget): ConsumerHandle | Refusal;
}

/** A consumer of a durable or shared subscription, which attaches to its new home when that moves. */
export class FollowingSubscriber implements ConsumerHandle {
  readonly deliveryTarget: DeliveryTarget;
  readonly #options: FollowingSubscriberOptions;
  /** Undefined between two homes. */
  #handle: ConsumerHandle | undefined;
  #onRegistered: ((refusal?: Refusal) => void) | undefined;
  #isRegistered = false;
  #isClosed = false;

  constructor(options: FollowingSubscriberOptions) {
    this.deliveryTarget = options.deliveryTarget;
    this.#options = options;
  }

  attach(home: SubscriptionHome): Refusal | undefined {
    const target = forwardingTo(this.deliveryTarget, { evict: (reason) => this.#onEvicted(reason) });
    const handle = this.#options.open(home, target);
    if (!(handle instanceof Refusal)) this.#handle = handle;
    else if (isAboutMove(handle)) this.#findSoon();
    else return handle;
    return undefined;
  }

  whenRegistered(done: (refusal?: Refusal) => void): void {
    this.#onRegistered = done;
    this.#awaitRegistration();
  }

  pull(): void {
    if (this.#handle) this.#handle.pull();
    else this.deliveryTarget.caughtUp();
  }

  close(how: CloseReason): void {
    this.#isClosed = true;
    this.#handle?.close(how);
  }

  #awaitRegistration(): void {
    const [handle, done] = [this.#handle, this.#onRegistered];
    if (handle === undefined || done === undefined) return;
    whenRegistered(handle, (refusal) => {
      if (handle !== this.#handle) return;
      this.#onRegistered = undefined;
      this.#isRegistered = true;
      done(refusal);
    });
  }

  #onEvicted(reason: Eviction): void {
    if (!(reason instanceof Refusal) || !isAboutMove(reason)) this.deliveryTarget.evict(reason);
    // Its home no longer had it, and did not hand it over.
    else if (this.#mustSurvive && reason.detail !== HOME_MOVED.detail) this.deliveryTarget.evict(ENDED);
    else {
      const handle = this.#handle;
      this.#handle = undefined;
      handle?.close("cleanly");
      if (this.deliveryTarget.draining) this.deliveryTarget.caughtUp();
      this.#findSoon();
    }
  }

  /** A subscription that is not durable must not be made anew for a consumer that it had, which would miss messages. */
  get #mustSurvive(): boolean {
    return this.#isRegistered && !this.#options.isDurable;
  }

  #findSoon(): void {
    const { clock, find, isStopped } = this.#options;
    clock.after(RETRY_MS, () => this.#isClosed || isStopped() || find((home) => this.#onFound(home)));
  }

  #onFound(home: SubscriptionHome | Refusal): void {
    if (this.#isClosed) return;
    if (home instanceof Refusal) {
      if (this.#isRegistered) this.#findSoon();
      else this.deliveryTarget.evict(home);
      return;
    }
    const refusal = this.#mustSurvive && home.terms === undefined ? ENDED : this.attach(home);
    if (refusal) this.deliveryTarget.evict(refusal);
    else {
      this.#awaitRegistration();
      this.pull();
    }
  }
}

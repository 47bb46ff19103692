import type { Clock } from "../../base/clock.ts";
import { quote } from "../../base/text.ts";
import type { Lease } from "../../engine/index.ts";

/** How long a lease must go without renewal before another process may take the engine over. */
export const LEASE_MS = 6000;
/** The holder stops counting on its lease this much sooner, since clocks run at slightly different speeds. */
const MARGIN_MS = 1000;

/** What another process would need to run an engine. */
export interface EngineCost {
  /** Of its `maxMemory`. */
  readonly loadBytes: number;
  /** Of its disk. */
  readonly cacheBytes: number;
}

export const NO_COST: EngineCost = { loadBytes: 0, cacheBytes: 0 };

/** An engine that is running in this process. */
export interface RunningEngine {
  /** Where the other engines, and redirected clients, reach it. */
  readonly url: string;
  /** Valid after `stop` too. */
  cost(): EngineCost;
  stop(): Promise<void>;
}

/** What entitles a process to open an engine's store. */
export type Claim = Pick<HeldLease, "lapse" | "isEnding" | "isStandIn" | "storePosition" | "recordPosition">;

/** A moment by both clocks. */
export interface Moment {
  readonly atMs: number;
  readonly wallMs: number;
}

export function momentOf(clock: Clock): Moment {
  return { atMs: clock.now(), wallMs: clock.wallTime() };
}

/** This process's hold on one engine for one epoch, from taking the lease until the engine has stopped. */
export class HeldLease implements Lease {
  readonly engine: string;
  readonly epoch: number;
  /** Whether the engine has a store. */
  readonly stores: boolean;
  /** Whether this process stands in for the engine's own. */
  readonly isStandIn: boolean;
  running: RunningEngine | undefined;
  /** Why the engine could not be started. */
  failure: Error | undefined;
  isOver = false;
  readonly #clock: Clock;
  readonly #outage: () => string | undefined;
  readonly #onCommit: () => void;
  #storePosition: number;
  #renewed: Moment | undefined;
  #waiting: (() => void)[] = [];
  #starting: Promise<void> = Promise.resolve();
  #ending: Promise<void> | undefined;

  /** `outage` says why the KV is known to be unreachable, if it is. */
  constructor(
    terms: Pick<HeldLease, "engine" | "epoch" | "stores" | "isStandIn" | "storePosition">,
    clock: Clock,
    outage: () => string | undefined,
    onCommit: () => void,
  ) {
    this.engine = terms.engine;
    this.epoch = terms.epoch;
    this.stores = terms.stores;
    this.isStandIn = terms.isStandIn;
    this.#storePosition = terms.storePosition;
    this.#clock = clock;
    this.#outage = outage;
    this.#onCommit = onCommit;
  }

  /** How far the engine's store is known to have got, or 0 if it has none yet. */
  get storePosition(): number {
    return this.#storePosition;
  }

  /** The store calls this after each commit. */
  recordPosition(position: number): void {
    this.#storePosition = position;
    this.#onCommit();
  }

  get lapse(): Error | undefined {
    const outage = this.#outage();
    if (outage === undefined && this.#ageMs < LEASE_MS - MARGIN_MS) return undefined;
    return new Error(outage ?? `engine ${quote(this.engine)} has not been able to renew its lease in NATS`);
  }

  /**
   * The monotonic clock stands still while a machine is suspended, and the wall clock may be set back, so the larger
   * measure counts. A step forward looks like a suspension, and holds work up until the next renewal.
   */
  get #ageMs(): number {
    if (this.#renewed === undefined) return Infinity;
    return Math.max(this.#clock.now() - this.#renewed.atMs, this.#clock.wallTime() - this.#renewed.wallMs);
  }

  get isEnding(): boolean {
    return this.#ending !== undefined;
  }

  whenRenewed(action: () => void): void {
    this.#waiting.push(action);
  }

  /** `startedAt` is when the write began, since no other process can have seen the renewal sooner. */
  renew(startedAt: Moment): void {
    this.#renewed = startedAt;
    if (this.lapse === undefined) for (const action of this.#waiting.splice(0)) action();
  }

  /** Call when another process has taken the lease or fenced the store. */
  lose(): Promise<void> {
    this.#renewed = undefined;
    return this.end();
  }

  start(run: (heldLease: HeldLease) => Promise<RunningEngine>): Promise<void> {
    this.#starting = run(this).then(
      (running) => {
        this.running = running;
      },
      (error) => {
        this.failure = error;
      },
    );
    return this.#starting;
  }

  end(): Promise<void> {
    this.#ending ??= this.#starting.then(async () => {
      await this.running?.stop();
      this.isOver = true;
    });
    return this.#ending;
  }
}

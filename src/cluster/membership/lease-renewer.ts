import type { Clock, Timer } from "../../base/clock.ts";
import type { ClusterKv } from "../kv/cluster-kv.ts";
import { type Moment, momentOf } from "./held-lease.ts";
import { type LeaseRecord, leaseKeyOf, readLease, writeLease } from "./lease-format.ts";

/** A lease as its holder wants it. The renewer keeps the `heir` that it finds, and raises the `beat`. */
export type LeaseTerms = Omit<LeaseRecord, "heir">;

export type LeaseKv = Pick<ClusterKv, "read" | "write">;

/** Called after each renewal, with the moment at which its write began. */
export type OnRenewed = (startedAt: Moment) => void;

/** The only writer of the leases that a process holds. */
export interface Renewer {
  /**
   * Renews now, and goes on by itself until the next call, for at most `MAX_UNATTENDED_MS`. Resolves to what was
   * written, or to undefined if the lease is another's or has just been written by another.
   */
  renew(engine: string, terms: LeaseTerms, onRenewed: OnRenewed): Promise<LeaseRecord | undefined>;
  /** Resolves once no renewal is under way. */
  stop(engine: string): Promise<void>;
}

/** A process that has not attended to a lease for this long is hung, or cut off from the KV, and must lose it. */
export const MAX_UNATTENDED_MS = 15_000;
/** Longer than a round of the lease manager, so that the renewer acts by itself only when a round is late. */
const INTERVAL_MS = 1250;

interface Held {
  terms: LeaseTerms;
  onRenewed: OnRenewed;
  attendedAtMs: number;
  /** The highest beat that has been written or asked for, in case the KV loses writes. */
  beat: number;
  timer: Timer | undefined;
  /** The latest renewal. It never rejects. */
  last: Promise<unknown>;
}

/** Renews each lease on a timer of its own, so that neither other leases nor the cluster record can delay it. */
export class LeaseRenewer implements Renewer {
  readonly #kv: LeaseKv;
  readonly #clock: Clock;
  readonly #held = new Map<string, Held>();

  constructor(kv: LeaseKv, clock: Clock) {
    this.#kv = kv;
    this.#clock = clock;
  }

  renew(engine: string, terms: LeaseTerms, onRenewed: OnRenewed): Promise<LeaseRecord | undefined> {
    const given = { terms, onRenewed, attendedAtMs: this.#clock.now() };
    const held = Object.assign(this.#held.get(engine) ?? { beat: 0, timer: undefined, last: Promise.resolve() }, given);
    this.#held.set(engine, held);
    return this.#enqueue(engine, held);
  }

  async stop(engine: string): Promise<void> {
    const held = this.#held.get(engine);
    this.#held.delete(engine);
    held?.timer?.cancel();
    await held?.last;
  }

  #enqueue(engine: string, held: Held): Promise<LeaseRecord | undefined> {
    held.timer?.cancel();
    const dueAtMs = this.#clock.now() + INTERVAL_MS;
    const renewal = held.last.then(() => this.#write(engine, held));
    const last = Promise.allSettled([renewal]).then(() => {
      if (held.last !== last || this.#held.get(engine) !== held) return;
      held.timer = this.#clock.after(Math.max(0, dueAtMs - this.#clock.now()), () => {
        if (this.#clock.now() - held.attendedAtMs < MAX_UNATTENDED_MS) void this.#enqueue(engine, held);
      });
    });
    held.last = last;
    return renewal;
  }

  async #write(engine: string, held: Held): Promise<LeaseRecord | undefined> {
    const entry = await this.#kv.read(leaseKeyOf(engine));
    if (entry === undefined) return undefined;
    const [found, { terms, onRenewed }] = [readLease(engine, entry.value), held];
    if (found.holder !== terms.holder || found.epoch !== terms.epoch) return undefined;
    const leaseRecord = { ...terms, heir: found.heir, beat: Math.max(found.beat, terms.beat, held.beat) + 1 };
    const startedAt = momentOf(this.#clock);
    if (!(await this.#kv.write(leaseKeyOf(engine), writeLease(leaseRecord), entry.revision))) return undefined;
    held.beat = leaseRecord.beat;
    onRenewed(startedAt);
    return leaseRecord;
  }
}

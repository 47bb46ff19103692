import type { Clock } from "../../base/clock.ts";
import { quote } from "../../base/text.ts";
import { ClusterError } from "../cluster-error.ts";
import type { ClusterKv } from "../kv/cluster-kv.ts";
import type { EngineCost, RunningEngine } from "./held-lease.ts";
import { HeldLease, LEASE_MS, momentOf, NO_COST } from "./held-lease.ts";
import { type LeaseRecord, leaseKeyOf, readLease, writeLease } from "./lease-format.ts";
import type { Renewer } from "./lease-renewer.ts";
import type { TakeoverAdmission } from "./takeover-admission.ts";

export interface LeaseWatcherOptions {
  readonly engine: string;
  /** Set if this is the engine's own process. */
  readonly own: { readonly stores: boolean } | undefined;
  readonly process: string;
  /** The last epoch of a removed engine that had this name, or 0. */
  readonly formerEpoch: number;
  readonly kv: ClusterKv;
  readonly renewer: Renewer;
  readonly clock: Clock;
  readonly admission: TakeoverAdmission;
  outage(): string | undefined;
  /** How much longer than any other process this one waits before it stands in. */
  takeoverDelayMs(): number;
  hasStoppedTakingLeases(): boolean;
  /** Reads the cluster record. If the engine has been removed, this watcher is closed by then. */
  catchUp(): Promise<void>;
  run(heldLease: HeldLease): Promise<RunningEngine>;
  /** The engine has started, stopped or grown, so its lease should be written soon. */
  onChange(): void;
  /** The KV had lost writes to the lease, and they have been written back. */
  onWrittenBack(): void;
}

/** The most silence that one poll can count. Otherwise a process that was itself frozen would find live leases expired. */
const LONGEST_POLL_MS = 2000;
/** Extra delay before a takeover, so that the engine's own process, if it is waiting, gets the lease first. */
const OWNER_HEAD_START_MS = 2000;
/** A store that has grown by this much is reported before the next renewal is due, in case the process dies first. */
const REPORTED_GROWTH = { share: 0.05, minBytes: 2 ** 20 };

/** One engine's lease, as this process watches, takes, keeps and hands it over. Every write is conditional. */
export class LeaseWatcher {
  leaseRecord: LeaseRecord | undefined;
  heldLease: HeldLease | undefined;
  readonly #options: LeaseWatcherOptions;
  /** Another live process says that this engine is its own. */
  #runsElsewhere = false;
  #revision = 0;
  /** The highest store position seen in any lease record, or reached while this process held the lease. */
  #knownPosition = 0;
  /** The engine's cost: from its store if this process ran it last, and otherwise from the lease. */
  #knownCost = NO_COST;
  #isTaking = false;
  #isRemoved = false;
  #silentMs = 0;
  #polledAtMs: number | undefined;
  #retryAtMs = 0;

  constructor(options: LeaseWatcherOptions) {
    this.#options = options;
  }

  get formerEpoch(): number {
    return this.#options.formerEpoch;
  }

  /** The process that holds the lease, unless it has missed some renewals. */
  get liveHolder(): string | undefined {
    return this.heldLease || this.#silentMs < LEASE_MS / 2 ? this.leaseRecord?.holder : undefined;
  }

  /** What keeps this process from running an engine that it should. */
  get problem(): Error | undefined {
    const name = quote(this.#options.engine);
    if (this.#wouldHideMessages) {
      const cure = "remove --memory, or give this process another --name";
      return new ClusterError(
        `Engine ${name} keeps its messages in NATS, and in memory it would not see them; ${cure}.`,
      );
    }
    if (!this.#runsElsewhere) return this.#tooLarge ?? this.heldLease?.failure;
    const where = this.leaseRecord?.url === undefined ? "" : `, at ${this.leaseRecord.url}`;
    const cure = "stop that process, or give this one another --name";
    return new ClusterError(`Engine ${name} is already running in another process${where}; ${cure}.`);
  }

  /** What the engine is about to take here. A process keeps room for its own engine wherever that runs now. */
  get reserved(): EngineCost {
    const { heldLease } = this;
    if (heldLease?.running && !heldLease.isEnding) return NO_COST;
    const isStarting = heldLease !== undefined && !heldLease.running && !heldLease.failure;
    return this.#options.own || this.#isTaking || isStarting ? this.#cost : NO_COST;
  }

  async review(): Promise<void> {
    const { isOver } = this.heldLease ?? {};
    // Before the poll, whose revision a later renewal would outdate.
    if (isOver) await this.stopRenewing();
    const leaseRecord = await this.#poll();
    if (this.#isRemoved) return;
    const { engine, process, own, clock, admission } = this.#options;
    const isOurs = leaseRecord?.holder === process;
    if (this.heldLease?.failure && !this.heldLease.isEnding) {
      // The engine failed to start. The lease is left to expire, so that another process can try.
      this.#retryAtMs = clock.now() + 2 * LEASE_MS;
      void this.heldLease.end();
      void this.stopRenewing();
    }
    if (!isOurs) void this.heldLease?.lose();
    if (isOver) {
      this.#knownPosition = this.#storePosition;
      this.#knownCost = this.#cost;
      this.heldLease = undefined;
    }
    if (!isOurs && leaseRecord?.holder !== undefined && this.#silentMs < LEASE_MS) admission.forget(engine);
    if (clock.now() < this.#retryAtMs || this.#wouldHideMessages || this.#tooLarge) return;

    if (isOurs && leaseRecord.heir !== undefined && own === undefined) await this.#handBack(leaseRecord);
    else if (this.heldLease !== undefined) await (isOurs && this.#renew(leaseRecord, this.heldLease));
    else if (this.#options.hasStoppedTakingLeases()) return;
    else if (isOurs || this.#isFree(leaseRecord)) await this.#take(leaseRecord);
    else if (own && leaseRecord?.isStandIn && leaseRecord.heir !== process)
      await this.#write({ ...leaseRecord, heir: process });
  }

  /** For an engine that has been removed: stops it if it runs here, and never takes or writes back its lease. */
  async close(): Promise<void> {
    this.#isRemoved = true;
    await this.heldLease?.end();
    await this.stopRenewing();
  }

  /** Call for a round in which the KV could not be read. That time does not count toward the lease's expiry. */
  skipReview(): void {
    this.#polledAtMs = undefined;
  }

  stopRenewing(): Promise<void> {
    return this.#options.renewer.stop(this.#options.engine);
  }

  /** Call once the engine has stopped, so that the next process need not wait for the lease to expire. */
  async release(): Promise<void> {
    const leaseRecord = await this.#poll();
    const { process } = this.#options;
    if (leaseRecord?.holder === process) await this.#handOver(leaseRecord);
    else if (leaseRecord?.heir === process) await this.#write({ ...leaseRecord, heir: undefined });
  }

  async #poll(): Promise<LeaseRecord | undefined> {
    const { kv, clock, own, process } = this.#options;
    const [before, polledAtMs] = [this.leaseRecord, this.#polledAtMs];
    // If this read fails the holder may be unable to renew too, so that time must not count toward expiry.
    this.#polledAtMs = undefined;
    const entry = await kv.read(this.#key);
    const leaseRecord: LeaseRecord | undefined = entry && readLease(this.#options.engine, entry.value);
    if (before !== undefined && isOlder(leaseRecord, before)) {
      await this.#options.catchUp();
      if (this.#isRemoved) return undefined;
      // The KV has lost writes. Without them an epoch could be used twice, and a store's lost commits would go unnoticed.
      this.#revision = entry?.revision ?? 0;
      if (await this.#write(before)) this.#options.onWrittenBack();
      return this.#poll();
    }
    // Version 0.1.0 wrote no position, and had made the store of any engine that has one.
    this.#knownPosition = Math.max(
      this.#knownPosition,
      leaseRecord?.storePosition ?? Number(leaseRecord?.stores ?? false),
    );
    const isSilent = polledAtMs !== undefined && leaseRecord?.beat === before?.beat;
    this.#silentMs = isSilent ? this.#silentMs + Math.min(clock.now() - polledAtMs, LONGEST_POLL_MS) : 0;
    this.#polledAtMs = clock.now();
    this.#revision = entry?.revision ?? 0;
    this.leaseRecord = leaseRecord;
    const isStillOurs = leaseRecord?.holder === process && before?.holder === process;
    if (!isStillOurs)
      this.#knownCost = { loadBytes: leaseRecord?.loadBytes ?? 0, cacheBytes: leaseRecord?.cacheBytes ?? 0 };
    const isAnothers =
      own !== undefined &&
      leaseRecord?.holder !== undefined &&
      leaseRecord.holder !== process &&
      !leaseRecord.isStandIn;
    this.#runsElsewhere =
      isAnothers &&
      (this.#runsElsewhere || (before?.holder === leaseRecord.holder && before.beat !== leaseRecord.beat));
    return leaseRecord;
  }

  get #storePosition(): number {
    return Math.max(this.#knownPosition, this.heldLease?.storePosition ?? 0);
  }

  get #cost(): EngineCost {
    const isOurs = this.leaseRecord?.holder === this.#options.process;
    return (isOurs ? this.heldLease?.running?.cost() : undefined) ?? this.#knownCost;
  }

  /** Set if this process has no room for its own engine, which is then left to any process that has. */
  get #tooLarge(): Error | undefined {
    const { engine, own, admission } = this.#options;
    return own && this.heldLease === undefined ? admission.checkOwn(engine, this.#cost.loadBytes) : undefined;
  }

  get #wouldHideMessages(): boolean {
    return this.#options.own?.stores === false && this.leaseRecord?.stores === true;
  }

  #isFree(leaseRecord: LeaseRecord | undefined): boolean {
    const { own, takeoverDelayMs } = this.#options;
    if (leaseRecord === undefined) return own !== undefined;
    const delayMs = own ? 0 : takeoverDelayMs() + (leaseRecord.heir === undefined ? 0 : OWNER_HEAD_START_MS);
    return this.#silentMs >= (leaseRecord.holder === undefined ? 0 : LEASE_MS) + delayMs;
  }

  async #take(before: LeaseRecord | undefined): Promise<void> {
    const { engine, own, process, clock, admission, outage, run, onChange } = this.#options;
    if (!own && !admission.admits(engine, this.#cost)) return;
    const terms = {
      epoch: Math.max(before?.epoch ?? 0, this.formerEpoch) + 1,
      stores: (own ?? before)?.stores ?? true,
      isStandIn: !own,
    };
    const startedAt = momentOf(clock);
    // The room is reserved before the write, since other leases are taken in the same round.
    this.#isTaking = true;
    const taken = { ...terms, holder: process, beat: (before?.beat ?? 0) + 1 };
    try {
      if (!(await this.#write(taken))) return;
    } finally {
      this.#isTaking = false;
    }
    if (this.#isRemoved) return;
    this.heldLease = new HeldLease({ engine, ...terms, storePosition: this.#storePosition }, clock, outage, () =>
      this.#reportGrowth(),
    );
    this.heldLease.renew(startedAt);
    // The renewer gets the lease first, since loading a large store may keep this process busy for long.
    const renewal = this.#renew(taken, this.heldLease);
    void this.heldLease.start(run).then(onChange);
    await renewal;
  }

  #reportGrowth(): void {
    const reportedBytes = this.leaseRecord?.loadBytes ?? 0;
    const { share, minBytes } = REPORTED_GROWTH;
    if (this.#cost.loadBytes - reportedBytes > Math.max(minBytes, reportedBytes * share)) this.#options.onChange();
  }

  async #renew(leaseRecord: LeaseRecord, heldLease: HeldLease): Promise<void> {
    const { engine, renewer } = this.#options;
    const url = heldLease.isEnding ? undefined : heldLease.running?.url;
    const terms = { ...leaseRecord, url, storePosition: this.#storePosition, ...this.#cost };
    this.leaseRecord =
      (await renewer.renew(engine, terms, (startedAt) => heldLease.renew(startedAt))) ?? this.leaseRecord;
  }

  /** Returns the engine to its own process. The lease is renewed until the engine has stopped, for its last commit. */
  async #handBack(leaseRecord: LeaseRecord): Promise<void> {
    const { heldLease } = this;
    if (heldLease === undefined) {
      await this.#handOver(leaseRecord);
      return;
    }
    if (!heldLease.isEnding) void heldLease.end().then(this.#options.onChange);
    await this.#renew(leaseRecord, heldLease);
  }

  #handOver({ heir, beat, epoch, stores }: LeaseRecord): Promise<boolean> {
    return this.#write({ holder: heir, beat: beat + 1, epoch, stores, isStandIn: false });
  }

  async #write(given: LeaseRecord): Promise<boolean> {
    const leaseRecord = { ...given, storePosition: this.#storePosition, ...this.#cost };
    const isWritten = await this.#options.kv.write(this.#key, writeLease(leaseRecord), this.#revision);
    if (isWritten) this.leaseRecord = leaseRecord;
    return isWritten;
  }

  get #key(): string {
    return leaseKeyOf(this.#options.engine);
  }
}

function isOlder(found: LeaseRecord | undefined, known: LeaseRecord): boolean {
  return found === undefined || (found.epoch - known.epoch || found.beat - known.beat) < 0;
}

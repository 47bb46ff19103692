import type { Clock } from "../../base/clock.ts";
import type { PeerLog } from "../../peers/index.ts";
import type { ClusterKv } from "../kv/cluster-kv.ts";
import type { ClusterRecord } from "../membership/cluster-record.ts";
import { LEASE_MS } from "../membership/held-lease.ts";
import { leaseKeyOf, readLease } from "../membership/lease-format.ts";
import { currentRemoval, removalOf, type UpdateRecord, withStep } from "./removal-record.ts";

/** The stores of removed engines. */
export interface RemovedStores {
  /** Succeeds if the store is gone already. */
  deleteStore(engine: string): Promise<void>;
  /** Discards this process's copy, which must never be written back to a new engine of that name. */
  forgetStore(engine: string): void;
}

export interface RemovalCleanupOptions {
  readonly kv: ClusterKv;
  readonly stores: RemovedStores;
  readonly process: string;
  readonly clock: Clock;
  readonly log: PeerLog;
  readonly update: UpdateRecord;
}

/** Deletes a removed engine's store and lease. Its last holder does that at once, any other process later. */
export class RemovalCleanup {
  readonly #options: RemovalCleanupOptions;
  #stopping: Promise<unknown> = Promise.resolve();
  #deleting: Promise<void> | undefined;
  #lastSeen: { readonly revision: number; readonly atMs: number } | undefined;
  #problem: string | undefined;

  constructor(options: RemovalCleanupOptions) {
    this.#options = options;
  }

  /** Why the last attempt failed, if it did. */
  get problem(): string | undefined {
    return this.#problem;
  }

  /** For an engine whose lease this process no longer watches. */
  onStopping(engine: string, stopping: Promise<void>): void {
    const stopped = stopping.then(() => this.#options.stores.forgetStore(engine));
    this.#stopping = Promise.all([this.#stopping, stopped]);
  }

  /** Returns at once, so that no renewal of a lease waits for it. */
  review(clusterRecord: ClusterRecord): void {
    const removal = currentRemoval(clusterRecord);
    if (removal?.step !== "deleting") this.#problem = undefined;
    if (removal?.step !== "deleting" || this.#deleting) return;
    const { engine } = removal;
    this.#deleting = this.#delete(engine)
      .catch(({ message: reason }: Error) => {
        if (reason !== this.#problem)
          this.#options.log.warn({ engine, reason }, "the store of a removed engine could not be deleted yet");
        this.#problem = reason;
      })
      .finally(() => {
        this.#deleting = undefined;
      });
  }

  async finished(): Promise<void> {
    await Promise.all([this.#stopping, this.#deleting]);
  }

  async #delete(engine: string): Promise<void> {
    const { kv, stores, process, log, update } = this.#options;
    await this.#stopping;
    const entry = await kv.read(leaseKeyOf(engine));
    const { holder, epoch = 0 } = entry ? readLease(engine, entry.value) : {};
    // A process that still has the store open would take its deletion for a loss, and write it back.
    if (entry && holder !== undefined && holder !== process && !this.#hasExpired(entry.revision)) return;
    let isDue = false;
    await update((latest) => {
      const removal = removalOf(latest, engine);
      isDue = removal?.step === "deleting";
      return epoch > (removal?.epoch ?? 0) ? withStep(latest, engine, "deleting", { step: "deleting", epoch }) : latest;
    });
    if (!isDue) return;
    await stores.deleteStore(engine);
    if (entry) await kv.delete(leaseKeyOf(engine), entry.revision);
    await update((latest) => withStep(latest, engine, "deleting", { step: "removed" }));
    log.info({ engine }, "an engine has been removed, with its store and lease");
  }

  #hasExpired(revision: number): boolean {
    const nowMs = this.#options.clock.now();
    if (this.#lastSeen?.revision !== revision) this.#lastSeen = { revision, atMs: nowMs };
    return nowMs - this.#lastSeen.atMs >= LEASE_MS;
  }
}

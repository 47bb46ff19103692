import type { Clock } from "../../base/clock.ts";
import { quote } from "../../base/text.ts";
import { formatSize } from "../../base/units.ts";
import { type Memory, MemoryShare } from "../../engine/index.ts";
import type { PeerLog } from "../../peers/index.ts";
import { ClusterError } from "../cluster-error.ts";
import type { EngineCost } from "./held-lease.ts";

/** After so long without a fall in memory, a takeover may fill the process up to `MemoryShare.stalledTakeover`. */
const STALLED_MS = 60_000;
/** A cache up to this size may take from the space that `minFreeDisk` keeps. Even an empty store has a log to replay. */
const NEGLIGIBLE_CACHE_BYTES = 16 * 2 ** 20;

/** The disk that holds the caches of this process's stores. */
export interface DiskRoom {
  freeBytes(): number;
  readonly minFreeBytes: number;
}

export interface TakeoverAdmissionOptions {
  readonly memory: Pick<Memory, "limitBytes" | "keptBytes">;
  readonly disk: DiskRoom;
  readonly clock: Clock;
  readonly log: PeerLog;
  /** The cost of the engines that this process is about to run, and whose messages `memory` does not count yet. */
  reservedBytes(kind: keyof EngineCost): number;
}

/** An engine that runs nowhere, and that this process would take over if it had room. */
export interface DeferredTakeover {
  readonly engine: string;
  readonly reason: string;
}

interface Wait {
  readonly reason: string;
  /** The process's memory when it last fell, and the time of that. */
  readonly usedBytes: number;
  readonly sinceMs: number;
}

/** Decides whether this process has room for an engine. An engine's cost is in its lease. */
export class TakeoverAdmission {
  readonly #options: TakeoverAdmissionOptions;
  readonly #waits = new Map<string, Wait>();

  constructor(options: TakeoverAdmissionOptions) {
    this.#options = options;
  }

  get deferred(): DeferredTakeover[] {
    return Array.from(this.#waits, ([engine, { reason }]) => ({ engine, reason }));
  }

  /** Whether another process's engine fits. If not, it is listed in `deferred` until it does, or until `forget`. */
  admits(engine: string, { loadBytes: costBytes, cacheBytes }: EngineCost): boolean {
    const { memory, clock, log, reservedBytes } = this.#options;
    const { limitBytes } = memory;
    const usedBytes = memory.keptBytes + reservedBytes("loadBytes");
    const before = this.#waits.get(engine);
    const hasStalled = before !== undefined && usedBytes > before.usedBytes - limitBytes * MemoryShare.negligible;
    const lastFall = hasStalled ? before : { usedBytes, sinceMs: clock.now() };
    const isOneBacklog =
      usedBytes <= limitBytes * MemoryShare.idleProcess || costBytes <= limitBytes * MemoryShare.negligible;
    const share = isOneBacklog
      ? 1
      : clock.now() - lastFall.sinceMs >= STALLED_MS
        ? MemoryShare.stalledTakeover
        : MemoryShare.slowing;
    const reason =
      usedBytes + costBytes <= limitBytes * share
        ? this.#diskShortage(engine, cacheBytes)
        : describeShortage(engine, costBytes, usedBytes, limitBytes);
    if (reason === undefined) {
      this.forget(engine);
      return true;
    }
    if (before === undefined) log.warn({ engine, reason }, "no room to take over an engine whose process is gone");
    this.#waits.set(engine, { ...lastFall, reason });
    return false;
  }

  forget(engine: string): void {
    this.#waits.delete(engine);
  }

  /** Refuses a start only if `maxMemory` has been lowered below what the process's own engine holds. */
  checkOwn(engine: string, costBytes: number): ClusterError | undefined {
    const { limitBytes } = this.#options.memory;
    if (costBytes <= limitBytes * MemoryShare.restart) return undefined;
    const shortage = `needs ${formatSize(costBytes)} for its stored messages, and maxMemory is ${formatSize(limitBytes)}`;
    return new ClusterError(`Engine ${quote(engine)} ${shortage}; raise maxMemory until they have been consumed.`);
  }

  #diskShortage(engine: string, cacheBytes: number): string | undefined {
    const { disk, reservedBytes } = this.#options;
    const freeBytes = Math.max(0, disk.freeBytes() - reservedBytes("cacheBytes"));
    if (cacheBytes + (cacheBytes > NEGLIGIBLE_CACHE_BYTES ? disk.minFreeBytes : 0) <= freeBytes) return undefined;
    const room = `the disk has ${formatSize(freeBytes)} free here (minFreeDisk: ${formatSize(disk.minFreeBytes)})`;
    const cure = "start its own process, or free some space";
    return `engine ${quote(engine)} needs ${formatSize(cacheBytes)} for its cache, and ${room}; ${cure}`;
  }
}

function describeShortage(engine: string, costBytes: number, usedBytes: number, limitBytes: number): string {
  const use = `messages take ${formatSize(usedBytes)} here (maxMemory: ${formatSize(limitBytes)})`;
  const cure = costBytes > limitBytes ? "one with a larger maxMemory" : "consume the backlogs here";
  return `engine ${quote(engine)} needs ${formatSize(costBytes)}, and ${use}; start its own process, or ${cure}`;
}

import { formatSize } from "../base/units.ts";

const MIB = 2 ** 20;

/** One limit on what a store may write, as it was last measured. Sizes are for one replica. */
export interface Limit {
  /** What is limited, such as "the account". */
  readonly subject: string;
  /** The setting that raises the limit. */
  readonly setting: string;
  readonly limitBytes: number;
  readonly freeBytes: number;
  /** Recent writes that `freeBytes` may not reflect yet. */
  readonly lagBytes: number;
}

/** What a message is for. As space runs out they are refused in this order, since answering requests frees space. */
export type Traffic = "backlog" | "short-backlog" | "reply";

export interface NoSpace {
  readonly reason: string;
  /** Whether the message would not fit even if nothing else were stored. */
  readonly neverFits: boolean;
}

/** Other engines write at the same time, so each takes at most this share of what is free before it measures again. */
const UNMEASURED_SHARE = 1 / 8;
const SHORTAGE_FACTOR = 17 / 16;
/** Freeing garbage may take a copy of all the contents, so less than this share of them is left where it is. */
const MIN_GARBAGE_SHARE = 1 / 64;
export const MIN_GARBAGE_BYTES = 16 * 2 ** 10;

/** How much must stay free after a message of this kind has been stored. */
export function marginOf(limitBytes: number, traffic: Traffic): number {
  if (traffic === "reply") return reserveOf(limitBytes) / 2;
  const marginBytes = Math.max(limitBytes / 8, Math.min(limitBytes / 4, 64 * MIB));
  return traffic === "backlog" ? marginBytes : marginBytes / 2;
}

/** The size of the padding that is deleted if NATS fills up all the same. */
export function reserveOf(limitBytes: number): number {
  return Math.floor(Math.min(8 * MIB, limitBytes / 16));
}

/** No message may take this last part, which is for acknowledgements and leases. */
export function floorOf(limitBytes: number): number {
  return reserveOf(limitBytes) / 4;
}

/**
 * The space that one store has left in NATS. A NATS that is full takes no acknowledgement and no lease renewal, so
 * messages are refused before that.
 */
export class StreamSpace {
  #limits: readonly Limit[] = [];
  #writtenBytes = 0;
  #measuredBytes = 0;

  /** Call before asking NATS, and call the result with its answer. Writes in between count as not measured. */
  beginMeasuring(): (limits: readonly Limit[]) => void {
    const writtenBytes = this.#writtenBytes;
    return (limits) => {
      this.#limits = limits;
      this.#measuredBytes = writtenBytes;
    };
  }

  onWrite(sizeBytes: number): void {
    this.#writtenBytes += sizeBytes;
  }

  /** Whether it is time to measure again, so that senders need not wait for that. */
  get isStale(): boolean {
    return this.#limits.some(({ freeBytes }) => this.#unmeasuredBytes > (freeBytes * UNMEASURED_SHARE) / 2);
  }

  get isShort(): boolean {
    return this.#shortLimit !== undefined;
  }

  /** Set a little before messages for a backlog are refused, since the last that fits leaves some space over. */
  get shortage(): string | undefined {
    const limit = this.#shortLimit;
    return limit && this.#describe(limit, keptOf(marginOf(limit.limitBytes, "backlog")));
  }

  /** How much a step of trimming may write. */
  get writableBytes(): number {
    return this.#least((limit) => this.#freeOf(limit) - floorOf(limit.limitBytes));
  }

  /** Why a message must be refused, if it must. `pendingBytes` have been accepted and are not written yet. */
  check(sizeBytes: number, pendingBytes: number, traffic: Traffic): NoSpace | undefined {
    for (const limit of this.#limits) {
      const marginBytes = marginOf(limit.limitBytes, traffic);
      if (this.#freeOf(limit) - pendingBytes - sizeBytes >= marginBytes) continue;
      return {
        reason: this.#describe(limit, keptOf(marginBytes)),
        neverFits: sizeBytes > limit.limitBytes - marginBytes,
      };
    }
    return undefined;
  }

  /** Why a commit with messages must fail, if it must. */
  checkCommit(sizeBytes: number): string | undefined {
    const limit = this.#limits.find((each) => this.#freeOf(each) - sizeBytes < floorOf(each.limitBytes));
    return limit && this.#describe(limit, `the commit takes ${formatSize(sizeBytes)}`);
  }

  /** Whether a message should wait until the writes before it have been measured. */
  mustWait(pendingBytes: number): boolean {
    for (const { freeBytes, lagBytes } of this.#limits)
      if (this.#unmeasuredBytes + lagBytes + pendingBytes > freeBytes * UNMEASURED_SHARE) return true;
    return false;
  }

  /** How much the log may hold besides `contentsBytes`. It shrinks with the space, so garbage does not refuse sends. */
  allowedGarbageBytes(contentsBytes: number): number {
    const spareBytes = this.#least(({ limitBytes, freeBytes }) => freeBytes - marginOf(limitBytes, "backlog"));
    return Math.max(spareBytes / 2, contentsBytes * MIN_GARBAGE_SHARE, MIN_GARBAGE_BYTES);
  }

  get #shortLimit(): Limit | undefined {
    return this.#limits.find((limit) => this.#freeOf(limit) < marginOf(limit.limitBytes, "backlog") * SHORTAGE_FACTOR);
  }

  get #unmeasuredBytes(): number {
    return this.#writtenBytes - this.#measuredBytes;
  }

  #freeOf({ freeBytes }: Limit): number {
    return freeBytes - this.#unmeasuredBytes;
  }

  #least(bytesOf: (limit: Limit) => number): number {
    return this.#limits.reduce((least, limit) => Math.min(least, bytesOf(limit)), Infinity);
  }

  #describe(limit: Limit, needs: string): string {
    const use = `${formatSize(Math.max(0, this.#freeOf(limit)))} of ${formatSize(limit.limitBytes)} free`;
    return `NATS is out of space: ${limit.subject} has ${use}, and ${needs}; consume messages, or raise ${limit.setting}`;
  }
}

function keptOf(marginBytes: number): string {
  return `${formatSize(marginBytes)} is kept for consumers`;
}

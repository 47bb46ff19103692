import type { Clock } from "../../../../base/clock.ts";
import type { Moment } from "../../../../cluster/membership/held-lease.ts";
import type { LeaseRecord } from "../../../../cluster/membership/lease-format.ts";
import type { LeaseTerms } from "../../../../cluster/membership/lease-renewer.ts";

// What the main thread and the renewal thread say to each other.

export type Request =
  | { readonly kind: "renew"; readonly engine: string; readonly terms: LeaseTerms }
  | { readonly kind: "stop"; readonly engine: string };

export type Report =
  | { readonly kind: "answer"; readonly id: number; readonly leaseRecord: LeaseRecord | undefined }
  | { readonly kind: "failure"; readonly id: number; readonly reason: string }
  | { readonly kind: "refused"; readonly code: number | undefined }
  | { readonly kind: "renewed"; readonly engine: string; readonly epoch: number; readonly startedAt: Moment };

/** Each thread's `Clock` has its own origin, so a moment crosses by the monotonic clock of the process. */
export function toProcessTime(clock: Clock, moment: Moment): Moment {
  return { ...moment, atMs: moment.atMs + offsetMsOf(clock) };
}

export function fromProcessTime(clock: Clock, moment: Moment): Moment {
  return { ...moment, atMs: moment.atMs - offsetMsOf(clock) };
}

function offsetMsOf(clock: Clock): number {
  return Number(process.hrtime.bigint() / 1_000_000n) - clock.now();
}

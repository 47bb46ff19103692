import type { LeaseWatcher } from "./lease-watcher.ts";

const DELAY_PER_ENGINE_MS = 1000;
/** The least loaded process may have no room for the engine, so the others wait only so long for it. */
const LONGEST_DELAY_MS = 2000;

/** How long a process leaves a free lease to those that run fewer engines. The least loaded one does not wait. */
export function takeoverDelayMs(process: string, leases: Iterable<Pick<LeaseWatcher, "liveHolder">>): number {
  const loads = new Map<string, number>();
  for (const { liveHolder } of leases) if (liveHolder) loads.set(liveHolder, (loads.get(liveHolder) ?? 0) + 1);
  const own = loads.get(process) ?? 0;
  return Math.min((own - Math.min(own, ...loads.values())) * DELAY_PER_ENGINE_MS, LONGEST_DELAY_MS);
}

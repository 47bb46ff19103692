import type { Store } from "../../store/store.ts";
import { ENTRY_BYTES } from "../flow/memory.ts";

/**
 * What an engine that starts on this store adds to its process's `Memory`: the store's index, and a queue entry for
 * each message. That is less than the running engine takes, which also has cached and non-persistent messages.
 */
export function loadCostOf(store: Store | undefined): number {
  if (store?.totals === undefined) return 0;
  const { messages, entryTextBytes, pendingBytes = 0 } = store.totals;
  return (store.memoryBytes ?? 0) - pendingBytes + messages * ENTRY_BYTES + entryTextBytes;
}

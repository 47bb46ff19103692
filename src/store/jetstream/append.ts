import type { Log, Pause } from "./log.ts";

/** A new leader may lag for a moment. A log that is this often shorter than we left it has lost records. */
const MAX_TIMES_BEHIND = 100;

type Attempt = "appended" | "fenced" | "behind" | "unknown";

/** Tries until the record follows `after`, or until it is certain that the log is no longer ours. */
export async function appendSurely(
  log: Log,
  record: Buffer,
  after: number,
  pause: Pause,
  signal: AbortSignal,
  onFailure: (error: unknown) => void,
): Promise<"appended" | "fenced"> {
  let timesBehind = 0;
  for (;;) {
    signal.throwIfAborted();
    const outcome = await attempt(log, record, after).catch((error): Attempt => {
      onFailure(error);
      return "unknown";
    });
    if (outcome === "appended" || outcome === "fenced") return outcome;
    if (outcome === "behind" && ++timesBehind === MAX_TIMES_BEHIND) return "fenced";
    await pause(signal);
  }
}

async function attempt(log: Log, record: Buffer, after: number): Promise<Attempt> {
  const sequence = await log.append(record, after);
  if (sequence !== "conflict") return sequence === after + 1 ? "appended" : "fenced";
  // It may be an earlier attempt, whose answer was lost. The nonce makes it differ from anyone else's record.
  const inTheWay = await log.read(after + 1);
  if (inTheWay) return inTheWay.equals(record) ? "appended" : "fenced";
  const { first, last } = await log.bounds();
  // Only a later holder purges beyond our last record.
  if (first > after + 1) return "fenced";
  return last < after ? "behind" : "unknown";
}

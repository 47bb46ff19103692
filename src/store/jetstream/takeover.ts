import { damaged, decodeRecord, epochRecord } from "../log/records.ts";
import { CacheError } from "./disk-cache.ts";
import { type Log, type Pause, UnusableLogError } from "./log.ts";
import { type CacheOptions, LogState } from "./log-state.ts";

const EPOCH_FAN_OUTS = [1, 4, 16, 64];
const READ_AHEAD_BYTES = 4 * 2 ** 20;
const MIN_READS = 4;
const MAX_READS = 128;

export interface TakeoverOptions extends CacheOptions {
  /** How long one step may go on failing. A long replay that makes progress is never cut short. */
  readonly timeoutMs: number;
  readonly pause: Pause;
  readonly signal: AbortSignal;
  /** Throws unless the opener has the right to the log at this moment. */
  checkOwnership(): void;
}

/**
 * Reads the log, fences out its previous writer with an epoch record, and reads what came in between. `check` is called
 * with the state before and after that, and throws to refuse the log. The caller closes the result.
 */
export async function takeOver(
  log: Log,
  nonce: Buffer,
  options: TakeoverOptions,
  check: (found: LogState) => void,
): Promise<LogState> {
  // A process that cannot read the log must leave it as it is, and not fence out one that has all of it in memory.
  const { first, last } = await withRetries(options, () => log.bounds());
  await withRetries(options, () => checkFormat(log, last));
  let logState = new LogState(first, options);
  try {
    let isWhole = await replay(log, logState, last, options);
    if (isWhole) check(logState);
    const epoch = await withRetries(options, () => appendEpoch(log, nonce, options));
    do {
      if (!isWhole) {
        logState.close();
        logState = new LogState(await withRetries(options, () => firstUpTo(log, epoch)), options);
      }
      isWhole = await replay(log, logState, epoch, options);
    } while (!isWhole);
    // If another process has taken over and purged meanwhile, its copies lie beyond our epoch and our replay is partial.
    await withRetries(options, () => firstUpTo(log, epoch));
    check(logState);
    logState.dropUnusedBodies();
    // An opener that stalled may have written its epoch record under a successor, and must not commit after it.
    await withRetries(options, async () => options.checkOwnership());
    return logState;
  } catch (error) {
    logState.close();
    throw error;
  }
}

/** If a newer release has written to the log, the last record is in its format. */
async function checkFormat(log: Log, last: number): Promise<void> {
  const latest = last > 0 ? await log.read(last) : undefined;
  if (latest) decodeRecord(latest);
}

/**
 * Returns the sequence of the last epoch record that was stored. Like every append these are conditional, so one that
 * arrives long after it timed out fences nobody. A busy writer would win the race for the next sequence each time, so
 * after a conflict the record is sent for the next few sequences too.
 */
async function appendEpoch(log: Log, nonce: Buffer, { checkOwnership }: TakeoverOptions): Promise<number> {
  const record = epochRecord(nonce);
  for (const fanOut of EPOCH_FAN_OUTS) {
    const { last } = await log.bounds();
    // Check after reading `last`: otherwise it could be the record of a successor who took over while we were stalled.
    checkOwnership();
    const outcomes = await Promise.all(Array.from({ length: fanOut }, (_, index) => log.append(record, last + index)));
    const epoch = outcomes.findLast((outcome) => outcome !== "conflict");
    if (epoch !== undefined) return epoch;
  }
  throw new Error("another process keeps writing to it");
}

/** Applies the records up to `last`. False if the previous writer purged some before they were read. */
async function replay(log: Log, logState: LogState, last: number, options: TakeoverOptions): Promise<boolean> {
  let reads = MIN_READS;
  while (logState.lastSequence < last) {
    const from = logState.lastSequence + 1;
    const records = await withRetries(options, () => {
      const count = Math.min(reads, last - from + 1);
      // Too many large records at once may be why an attempt fails.
      reads = MIN_READS;
      return readBatch(log, from, count);
    });
    if (records === undefined) return false;
    try {
      for (const record of records) {
        logState.apply(record);
        logState.checkpointIfDue();
      }
    } catch (error) {
      throw error instanceof UnusableLogError || error instanceof CacheError ? error : damaged(error);
    }
    const largestBytes = Math.max(...records.map((record) => record.length));
    reads = Math.max(MIN_READS, Math.min(MAX_READS, 2 * records.length, Math.floor(READ_AHEAD_BYTES / largestBytes)));
  }
  return true;
}

/** At least one record, or undefined if the first has been purged. */
async function readBatch(log: Log, from: number, count: number): Promise<Buffer[] | undefined> {
  const records: Buffer[] = [];
  for (const record of await Promise.all(Array.from({ length: count }, (_, index) => log.read(from + index)))) {
    if (record === undefined) break;
    records.push(record);
  }
  if (records.length > 0) return records;
  if ((await log.bounds()).first > from) return undefined;
  throw new Error(`record ${from} is missing`);
}

async function firstUpTo(log: Log, epoch: number): Promise<number> {
  const { first, last } = await log.bounds();
  if (last > epoch) throw new UnusableLogError("was opened by another process at the same time; try again");
  if (last < epoch || first > epoch) throw new Error(`record ${epoch} is missing`);
  return first;
}

async function withRetries<Result>(
  { timeoutMs, pause, signal }: TakeoverOptions,
  step: () => Promise<Result>,
): Promise<Result> {
  const deadlineMs = performance.now() + timeoutMs;
  for (;;) {
    signal.throwIfAborted();
    try {
      return await step();
    } catch (error) {
      if (error instanceof UnusableLogError || performance.now() >= deadlineMs) throw error;
    }
    await pause(signal);
  }
}

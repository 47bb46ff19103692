import { commitRecord, HEADER_BYTES } from "../log/records.ts";
import { type Log, LogFullError, type Pause } from "./log.ts";
import type { LogState } from "./log-state.ts";

export interface LogWriter {
  readonly log: Log;
  readonly nonce: Buffer;
  readonly pause: Pause;
  readonly signal: AbortSignal;
  /** Whether to throw `LogFullError` instead of waiting for room, once it is certain that the record was not stored. */
  readonly failsWhenFull?: boolean;
  /** Called after each attempt to append, with the error if it failed. */
  onAttempt(error?: unknown): void;
}

/** `fenced`: another process has written to the log. `behind`: the log has lost records that `LogState` has applied. */
export type Conflict = "fenced" | "behind";

/** Retries until the commit is appended right after the last record of `logState`, or until that is impossible. */
export async function appendCommit(
  writer: LogWriter,
  logState: LogState,
  body: Buffer,
  floor = logState.floor,
): Promise<"appended" | Conflict> {
  let at = 0;
  do {
    const start = at;
    const buildRecord = (): Buffer => commitRecord(writer.nonce, floor, body, start, writer.log.maxRecordBytes);
    const record = await appendRecord(writer, buildRecord, logState.lastSequence);
    writer.signal.throwIfAborted();
    if (typeof record === "string") return record;
    logState.apply(record);
    at += record.length - HEADER_BYTES;
  } while (at < body.length);
  return "appended";
}

/** Returns the record that was appended. It is rebuilt smaller if the log's size limit shrinks between two attempts. */
async function appendRecord(writer: LogWriter, buildRecord: () => Buffer, after: number): Promise<Buffer | Conflict> {
  const { log, pause, signal } = writer;
  let record = buildRecord();
  const attempted = [record];
  let mayBeStored = false;
  for (;;) {
    signal.throwIfAborted();
    if (record.length > log.maxRecordBytes) {
      record = buildRecord();
      attempted.push(record);
    }
    try {
      const outcome = await attempt(log, record, attempted, after);
      writer.onAttempt();
      if (outcome !== undefined) return outcome;
    } catch (error) {
      if (writer.failsWhenFull && !mayBeStored && error instanceof LogFullError) throw error;
      writer.onAttempt(error);
      mayBeStored ||= !(error instanceof LogFullError);
    }
    await pause(signal);
  }
}

async function attempt(
  log: Log,
  record: Buffer,
  attempted: readonly Buffer[],
  after: number,
): Promise<Buffer | Conflict | undefined> {
  const sequence = await log.append(record, after);
  if (sequence !== "conflict") return sequence === after + 1 ? record : "fenced";
  // The conflicting record may be our own earlier attempt, whose response was lost. The nonce tells ours from others'.
  const conflicting = await log.read(after + 1);
  if (conflicting) return attempted.find((earlier) => earlier.equals(conflicting)) ?? "fenced";
  const { first, last } = await log.bounds();
  // Only a process that took the log over would purge beyond our last record.
  if (first > after + 1) return "fenced";
  return last < after ? "behind" : undefined;
}

import { randomBytes } from "node:crypto";
import { tmpdir } from "node:os";
import { setTimeout as delay } from "node:timers/promises";
import { NONCE_BYTES } from "../log/records.ts";
import { StreamSpace } from "../stream-space.ts";
import { type Log, UnusableLogError } from "./log.ts";
import type { LogState } from "./log-state.ts";
import { LogStore, type LogWriterOptions } from "./log-store.ts";
import { takeOver } from "./takeover.ts";
import { writeBack } from "./write-back.ts";

export interface LogStoreOptions extends LogWriterOptions {
  /** The position that the log is known to have reached. One that ends before it has lost commits. */
  readonly knownPosition: number;
  /** Whether to go on with what is left of such a log. */
  readonly acceptsLoss: boolean;
  /** What this process had when it last held the log. The caller closes it. */
  readonly copy: LogState | undefined;
}

const RETRY_MS = 100;

const DEFAULTS = {
  slackBytes: 4 * 2 ** 20,
  stepBytes: 2 ** 19,
  cacheFolder: tmpdir(),
  checkpointBytes: 4 * 2 ** 20,
  timeoutMs: 20_000,
  knownPosition: 0,
  acceptsLoss: false,
  copy: undefined,
  checkOwnership(): void {},
  holdsLease: () => false,
  async prepare(): Promise<void> {},
  onPosition(): void {},
  onLoss(): void {},
  onCacheFailure(): void {},
  pause: (signal: AbortSignal) => delay(RETRY_MS, undefined, { signal }),
};

/**
 * Takes a log over from its previous writer. `onFenced` is called once, when the store finds that another process has
 * the log, or that its own cache is unreadable. That happens before the commit in progress fails, which may or may not
 * have been stored. The caller closes the store's `logState`, which outlasts the store.
 */
export async function openLogStore(
  log: Log,
  onFenced: () => void,
  given: Partial<LogStoreOptions> = {},
): Promise<LogStore> {
  const { knownPosition, acceptsLoss, copy, ...writerOptions } = {
    ...DEFAULTS,
    space: new StreamSpace(),
    signal: new AbortController().signal,
    ...given,
  };
  const { pause, signal } = writerOptions;
  const nonce = randomBytes(NONCE_BYTES);
  const canRepair = (found: LogState): boolean =>
    copy !== undefined &&
    copy.position >= knownPosition &&
    (found.position < copy.position || found.lacksHead || found.isHalfWrittenBack) &&
    !found.hasCommitsUnknownTo(copy, nonce);
  // Checked before the epoch record is written too, since that record gives even an empty log a position.
  let hasLostCommits = false;
  const logState = await takeOver(log, nonce, writerOptions, (found) => {
    if (canRepair(found)) return;
    if (found.lacksHead) throw lossError("its first records", "delete the stream and start once with --start-empty");
    hasLostCommits ||= found.position < knownPosition || found.isHalfWrittenBack;
    if (hasLostCommits && !acceptsLoss)
      throw lossError("its last commits", "start this engine once with --start-empty to go on with what is left");
  });
  const source = canRepair(logState) ? copy : hasLostCommits ? logState : undefined;
  try {
    if (source) {
      const writer = {
        log,
        nonce,
        pause,
        signal,
        onAttempt: (error?: unknown) => error && writerOptions.checkOwnership(),
      };
      await writeBack(writer, logState, source, Math.max(knownPosition, source.position), writerOptions.stepBytes);
      writerOptions.onLoss(source === copy ? "written-back" : "accepted");
    }
    signal.throwIfAborted();
  } catch (error) {
    logState.close();
    throw error;
  }
  return new LogStore(log, nonce, logState, onFenced, writerOptions);
}

function lossError(what: string, otherwise: string): UnusableLogError {
  return new UnusableLogError(`has lost ${what} in NATS; restore its stream from a backup, or ${otherwise}`);
}

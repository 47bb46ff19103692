import { LARGE_BODY_BYTES } from "../../amqp/message/envelope.ts";
import type { Clock, Timer } from "../../base/clock.ts";
import type { Commits } from "../persistence/journal.ts";
import type { MemoryAccount } from "./memory.ts";
import { MemoryShare } from "./memory-shares.ts";

/** About 10 ms of reading, checking and copying. */
const MAX_BATCH_BYTES = 8 * 1024 ** 2;
const POLL_MS = 100;

/**
 * Spreads the copying of large messages out of and into the store over commits. One event, such as the expiry of a
 * publication, can ask for a copy for each subscription, and all at once those would stop the process and fill its memory.
 */
export class LargeMessagePacer {
  readonly #account: MemoryAccount;
  readonly #journal: Commits | undefined;
  readonly #clock: Clock;
  readonly #batchBytes: number;
  #spentBytes = 0;
  /** In the order of asking. */
  readonly #waiting = new Set<() => void>();
  #pollTimer: Timer | undefined;
  #stopped = false;

  constructor(account: MemoryAccount, journal: Commits | undefined, clock: Clock) {
    this.#account = account;
    this.#journal = journal;
    this.#clock = clock;
    this.#batchBytes = Math.min(MAX_BATCH_BYTES, account.memory.limitBytes * MemoryShare.largeCopies);
  }

  /** Whether a message may be copied now. If not, `retry` is called later, once however often it was given. */
  mayCopy(sizeBytes: number, retry: () => void): boolean {
    if (sizeBytes < LARGE_BODY_BYTES || this.#journal === undefined || this.#stopped) return true;
    if (this.#spentBytes >= this.#batchBytes) {
      this.#waiting.add(retry);
      return false;
    }
    if (this.#spentBytes === 0) this.#journal.afterCommitOrTimeout(() => this.#onBatchEnded());
    this.#spentBytes += sizeBytes;
    return true;
  }

  /** The same, for whether there is memory to give a message to a consumer, whose connection may hold it for long. */
  hasRoomToDeliver(sizeBytes: number, retry: () => void): boolean {
    if (sizeBytes < LARGE_BODY_BYTES || this.#stopped || this.#hasRoomToWrite(sizeBytes)) return true;
    this.#waiting.add(retry);
    this.#pollTimer ??= this.#clock.after(POLL_MS, () => {
      this.#pollTimer = undefined;
      this.#resume();
    });
    return false;
  }

  /** Lets all that waits proceed, so that it is part of the engine's last commit. */
  stop(): void {
    this.#stopped = true;
    this.#pollTimer?.cancel();
    this.#resume();
  }

  #hasRoomToWrite(sizeBytes: number): boolean {
    const { memory, largeBodies } = this.#account;
    return (
      largeBodies.writingBytes <= memory.limitBytes * MemoryShare.largeCopies ||
      memory.totalBytes + sizeBytes <= memory.limitBytes * MemoryShare.reading
    );
  }

  #onBatchEnded(): void {
    this.#spentBytes = 0;
    this.#resume();
  }

  #resume(): void {
    for (const retry of [...this.#waiting]) {
      if (this.#spentBytes >= this.#batchBytes && !this.#stopped) return;
      this.#waiting.delete(retry);
      retry();
    }
  }
}

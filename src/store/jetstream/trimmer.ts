import { MIN_GARBAGE_BYTES } from "../stream-space.ts";
import type { LogWriter } from "./append.ts";
import type { LogState, TrimLimits } from "./log-state.ts";

/** What trimming needs of a store. */
export interface TrimTarget {
  /** Any append may replace it, by repairing the log. */
  logState(): LogState;
  /** False if the log has no room for them. */
  appendCopies(copies: Buffer): Promise<boolean>;
  /** False if the log had to be repaired instead. */
  announceFloor(floor: number): Promise<boolean>;
}

/** Keeps a log short, by copying its oldest live items forward and purging the records before those that it needs. */
export class Trimmer {
  readonly #target: TrimTarget;
  readonly #writer: LogWriter;
  readonly #limits: TrimLimits;
  /** Set until `resume` if there was no room for copies, since finding that out reads them. */
  #isPaused = false;
  #purging: Promise<void> | undefined;
  #purgeBefore = 0;

  constructor(target: TrimTarget, writer: LogWriter, limits: TrimLimits) {
    this.#target = target;
    this.#writer = writer;
    this.#limits = limits;
  }

  get isDue(): boolean {
    if ((this.#isPaused || this.#limits.space.isShort) && this.#target.logState().releasableBytes > MIN_GARBAGE_BYTES)
      return true;
    return !this.#isPaused && this.#target.logState().isOversized(this.#limits, this.#writer.log.maxRecordBytes);
  }

  /** Tries copying again, since another engine may have freed space, or used what this log's garbage was allowed. */
  resume(): void {
    this.#isPaused = false;
  }

  /** Call before the log is rewritten: a purge that was meant for the old sequences would drop the new records. */
  async cancelPurges(): Promise<void> {
    this.#purgeBefore = 0;
    await this.#purging;
  }

  /** No commit may run meanwhile, or a copy could overwrite a newer change. */
  async trim(committedBytes: number): Promise<void> {
    // Steps that are smaller than the commits between them would fall behind.
    const stepBytes = Math.max(this.#limits.stepBytes, committedBytes);
    // Garbage may lie behind all the contents. They must be copied before commits have used half of the room.
    const contentsBytes = this.#target.logState().items.sizeBytes;
    let dueBytes = contentsBytes * Math.min(1, (2 * committedBytes) / Math.max(1, this.#limits.space.writableBytes));
    do {
      const copiedBytes = this.#isPaused ? 0 : await this.#copyOldest(stepBytes);
      await this.#release();
      dueBytes = copiedBytes === 0 ? 0 : dueBytes - copiedBytes;
    } while (dueBytes > 0);
  }

  /** Returns how much it copied. */
  async #copyOldest(stepBytes: number): Promise<number> {
    const { slackBytes, space } = this.#limits;
    const next = (): ReturnType<LogState["copies"]> =>
      this.#target.logState().copies({ slackBytes, stepBytes, space }, this.#writer.log.maxRecordBytes);
    let copies = next();
    if (copies === "no-room" && this.#purging) {
      await this.#purging;
      this.#writer.signal.throwIfAborted();
      copies = next();
    }
    if (copies === undefined) return 0;
    if (copies !== "no-room" && (await this.#target.appendCopies(copies))) return copies.length;
    this.#isPaused = true;
    return 0;
  }

  async #release(): Promise<void> {
    const floor = this.#target.logState().release();
    // Announce the purge in the log first, so that a reader can tell it from a loss.
    if (floor > this.#target.logState().floor && !(await this.#target.announceFloor(floor))) return;
    this.#purgeBefore = floor;
    this.#purging ??= this.#purge().finally(() => {
      this.#purging = undefined;
    });
  }

  /** Runs in the background. If a purge is lost, the next process to open the log makes up for it. */
  async #purge(): Promise<void> {
    const { signal, pause } = this.#writer;
    for (let purged = 0; purged < this.#purgeBefore && !signal.aborted; ) {
      const before = this.#purgeBefore;
      try {
        await this.#writer.log.purge(before);
        purged = before;
      } catch {
        await pause(signal).catch(() => {});
      }
    }
  }
}

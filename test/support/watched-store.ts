import type { Clock, Timer } from "../../src/base/clock.ts";
import type { Change } from "../../src/store/store.ts";
import { MemoryStore } from "./memory-store.ts";

/** A memory store that shows what is asked of it, and whose commits a test can hold up or fail. */
export class WatchedStore extends MemoryStore {
  /** The kinds of change in each commit that was asked for. */
  readonly commits: Change["kind"][][] = [];
  /** How often a message was read back. */
  reads = 0;
  /** While set, commits fail with it. */
  failure: Error | undefined;
  /** Makes `failure` spare the commits that add no message, as a full disk may. */
  hasRoomToRemove = false;
  /** While set, a commit takes this long to land, and as long again to be acknowledged. */
  latencyMs: (() => number) | undefined;
  /** What is free on its disk. */
  diskBytes = Infinity;
  /** A disk that is only full can. */
  canRaiseFlag = true;
  readonly overrun = {
    isRaised: false,
    raise: () => (this.overrun.isRaised ||= this.canRaiseFlag),
    lower: () => {
      this.overrun.isRaised = false;
    },
  };
  readonly #clock: Clock;
  #held: (() => void)[] | undefined;
  #underWay: Timer | undefined;

  constructor(clock: Clock) {
    super(clock);
    this.#clock = clock;
  }

  /** A slow commit gets no further, whether it has landed or not. What is read from now on comes from a replay. */
  powerOff() {
    this.loseHeld();
    this.#underWay?.cancel();
    this.reopen();
  }

  /** Commits wait until `release`, as on a slow disk. */
  hold() {
    this.#held ??= [];
  }

  release() {
    for (const commit of this.loseHeld()) commit();
  }

  /** Stops holding, and returns the commits that have not reached the disk. */
  loseHeld() {
    const held = this.#held ?? [];
    this.#held = undefined;
    return held;
  }

  freeBytes() {
    return this.diskBytes;
  }

  override message(queueId: number, sequence: number) {
    this.reads++;
    return super.message(queueId, sequence);
  }

  override commit(changes: readonly Change[], done: (error?: Error) => void) {
    this.commits.push(changes.map(({ kind }) => kind));
    const commit = () => {
      const isSpared = this.hasRoomToRemove && changes.every(({ kind }) => kind !== "add");
      const failure = isSpared ? undefined : this.failure;
      super.commit(failure ? [] : changes, () => done(failure));
    };
    if (this.#held) this.#held.push(commit);
    else commit();
  }

  protected override pace(land: () => void, acknowledge: () => void) {
    const { latencyMs } = this;
    if (latencyMs === undefined) return super.pace(land, acknowledge);
    this.#underWay = this.#clock.after(latencyMs(), () => {
      land();
      this.#underWay = this.#clock.after(latencyMs(), acknowledge);
    });
  }
}

import type { Queue } from "../../engine/index.ts";

/** The most messages that one credit has in transit, however much link credit its consumers have. */
const MAX_OUTSTANDING = 500;
/** What is left for the other groups, however many messages of busy groups have been prefetched. */
const MIN_OUTSTANDING = 100;
const MAX_BUSY_GROUPS = 1000;

/**
 * How much more a proxy may prefetch, and of which message groups. The home does not know which consumer here a group
 * belongs to, so an idle consumer's credit also fetches the messages of a busy one. Once enough of those wait, their
 * groups are reported as busy, each until its last message here has been delivered.
 */
export class PrefetchWindow {
  readonly #queue: Queue;
  readonly #onBusyGroupsChanged: () => void;
  #busyGroups: readonly string[] = [];

  constructor(queue: Queue, onBusyGroupsChanged: () => void) {
    this.#queue = queue;
    this.#onBusyGroupsChanged = onBusyGroupsChanged;
  }

  /** The same array until it changes. */
  get busyGroups(): readonly string[] {
    return this.#busyGroups;
  }

  get room(): number {
    return Math.max(
      0,
      MAX_OUTSTANDING - this.#queue.waitingCount,
      MIN_OUTSTANDING - this.#waitingBeside(this.#busyGroups),
    );
  }

  /** Whether waiting messages keep others at the home, if the consumers have this much credit. */
  holdsBack(wanted: number): boolean {
    return this.#busyGroups.length > 0 || this.room < Math.min(wanted, MAX_OUTSTANDING);
  }

  /** No group becomes busy unless a consumer is idle, so a lone or exclusive consumer keeps the order across groups. */
  review(hasIdleConsumer: boolean): void {
    const { waiting } = this.#queue.view.groups;
    if (waiting.size === 0 && this.#busyGroups.length === 0) return;
    const stillBusy = this.#busyGroups.filter((groupId) => waiting.has(groupId));
    const isCrowded = hasIdleConsumer && this.#waitingBeside(stillBusy) >= MIN_OUTSTANDING / 2;
    const busy = isCrowded ? [...new Set([...stillBusy, ...waiting.keys()])].slice(0, MAX_BUSY_GROUPS) : stillBusy;
    if (stillBusy.length === this.#busyGroups.length && busy.length === stillBusy.length) return;
    this.#busyGroups = busy;
    this.#onBusyGroupsChanged();
  }

  #waitingBeside(groupIds: readonly string[]): number {
    const { waitingCount, view } = this.#queue;
    return groupIds.reduce((count, groupId) => count - (view.groups.waiting.get(groupId) ?? 0), waitingCount);
  }
}

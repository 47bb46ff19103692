import { type Change, hasMessages } from "../../store/store.ts";

/** Changes from failed commits that the engine has already acted on. They are retried with each later commit. */
export class RetryBatch {
  /** Oldest first. A later change of the same kind to the same thing replaces an earlier one, which bounds them. */
  readonly #changes = new Map<string, Change>();
  readonly #removals = new Map<string, Change>();
  #needsRoom = false;

  get changes(): Iterable<Change> {
    return this.#changes.values();
  }

  /**
   * The removals that may be committed ahead of the rest. On a full disk, the messages in this batch would otherwise
   * fail the same commit that frees space for them.
   */
  get spaceFreeing(): Change[] {
    return this.#needsRoom ? [...this.#removals.values()] : [];
  }

  add(changes: readonly Change[]): void {
    // A removal in the same commit as an added message may be half of a move. Committed alone, it could lose the message.
    const hasMessage = hasMessages(changes);
    this.#needsRoom ||= hasMessage;
    for (const change of changes) {
      const key = `${change.kind} ${subjectOf(change)}`;
      this.#changes.delete(key);
      this.#changes.set(key, change);
      if (change.kind === "remove" && !hasMessage) this.#removals.set(key, change);
    }
  }

  /** The removals stay in `changes`, because an earlier `add` of the same entry may be there too. */
  onSpaceFreed(): void {
    this.#removals.clear();
  }
}

function subjectOf(change: Change): string | number {
  switch (change.kind) {
    case "note":
      return change.key;
    case "save-queue":
      return change.queue.id;
    case "remove-queue":
      return change.queueId;
    case "add":
    case "update":
      return `${change.queueId} ${change.entry.sequence}`;
    case "remove":
      return `${change.queueId} ${change.sequence}`;
  }
}

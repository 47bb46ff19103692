import { quote } from "../../base/text.ts";
import { ClusterError } from "../cluster-error.ts";

/**
 * The steps of a removal, in order. The cluster record holds the step, so whichever process is there goes on from it.
 *
 * - `draining`: the engine moves its clients, homes and messages away, and still works as a member.
 * - `closed`: it takes no more messages, and gives what it has left to its successor.
 * - `emptied`: it holds nothing, and no longer runs. Its successor takes over its name.
 * - `deleting`: the other engines send its successor what waited for it. Its store and lease are deleted.
 * - `removed`: it is gone.
 * - `rejoined`: a new engine has its name.
 */
export const REMOVAL_STEPS = ["draining", "closed", "emptied", "deleting", "removed", "rejoined"] as const;
export type RemovalStep = (typeof REMOVAL_STEPS)[number];

/** An entry of the cluster record. */
export interface Removal {
  readonly engine: string;
  readonly step: RemovalStep;
  /** The engine that its name stands for, from `closed` until it rejoins. */
  readonly successor?: string | undefined;
  /** The last epoch of the removed engine. A new one of its name counts on from there, so an old process stays fenced. */
  readonly epoch?: number | undefined;
}

/**
 * The removals once these engines have joined. A removed name joins only if `startsEmpty`, or a supervisor that
 * restarted its process would undo the removal.
 */
export function removalsAfterJoin(
  removals: readonly Removal[],
  joining: readonly string[],
  startsEmpty: boolean,
): Removal[] {
  return removals.map((removal) => {
    const { engine, step, epoch } = removal;
    if (!joining.includes(engine) || step === "draining" || step === "closed" || step === "rejoined") return removal;
    if (step !== "removed") throw beingRemoved(engine);
    if (startsEmpty) return { engine, step: "rejoined", epoch };
    throw new ClusterError(
      `Engine ${quote(engine)} has been removed from this cluster; to join as a new, empty engine of that name, start once with --start-empty.`,
    );
  });
}

export function beingRemoved(engine: string): ClusterError {
  return new ClusterError(
    `Engine ${quote(engine)} is being removed from this cluster; its name can join again once that has finished.`,
  );
}

import type { Departures } from "../../engine/index.ts";
import { withoutEngine } from "../../engine/index.ts";
import type { ClusterRecord } from "../membership/cluster-record.ts";
import type { Removal, RemovalStep } from "./removal.ts";

/** Changes the cluster record by compare-and-set, and resolves once this process has applied the result. */
export type UpdateRecord = (change: (clusterRecord: ClusterRecord) => ClusterRecord) => Promise<void>;

export function removalOf({ removals }: Pick<ClusterRecord, "removals">, engine: string): Removal | undefined {
  return removals?.find((removal) => removal.engine === engine);
}

/** Undefined for an engine whose removal has not been asked for since it joined. */
export function stepOf(clusterRecord: ClusterRecord, engine: string): Exclude<RemovalStep, "rejoined"> | undefined {
  const step = removalOf(clusterRecord, engine)?.step;
  return step === "rejoined" ? undefined : step;
}

/** Whether the engine has handed everything over, so that no process runs it any more. */
export function hasLeft(clusterRecord: ClusterRecord, engine: string): boolean {
  const step = stepOf(clusterRecord, engine);
  return step === "emptied" || step === "deleting" || step === "removed";
}

/** The removal that may go beyond draining. They do so one at a time, so that no successor is itself closed. */
export function currentRemoval({ removals }: ClusterRecord): Removal | undefined {
  return removals?.find(({ step }) => step !== "removed" && step !== "rejoined");
}

export function stayingEngines(clusterRecord: ClusterRecord): string[] {
  return clusterRecord.engines.filter((engine) => stepOf(clusterRecord, engine) === undefined);
}

/** The cluster as one engine is to see it. A successor takes over first, so that it is ready for what the others send it. */
export function membersFor(
  clusterRecord: ClusterRecord,
  self: string,
): { readonly engines: readonly string[]; readonly departures: Departures } {
  const successors = new Map<string, string>();
  let closed: string | undefined;
  for (const { engine, step, successor } of clusterRecord.removals ?? []) {
    if (successor === undefined) continue;
    const isGone = step === "emptied" ? successor === self : step !== "closed";
    if (!isGone) {
      closed = engine;
      continue;
    }
    // The list is in the order of the removals, so a successor that has gone too comes after those that it stood for.
    for (const [earlier, heir] of successors) if (heir === engine) successors.set(earlier, successor);
    if (engine !== self) successors.set(engine, successor);
  }
  return {
    engines: clusterRecord.engines.filter((engine) => !successors.has(engine)),
    departures: { closed, successors },
  };
}

export function withRemovalAsked(clusterRecord: ClusterRecord, engine: string): ClusterRecord {
  const { removals = [], edition } = clusterRecord;
  const asked: Removal = { ...removalOf(clusterRecord, engine), engine, step: "draining" };
  return {
    ...clusterRecord,
    removals: [...removals.filter((removal) => removal.engine !== engine), asked],
    edition: edition + 1,
  };
}

/** Does nothing unless the removal is still at the step `from`, since another process may have gone on with it. */
export function withStep(
  clusterRecord: ClusterRecord,
  engine: string,
  from: RemovalStep,
  change: Omit<Removal, "engine">,
): ClusterRecord {
  const { removals = [], engines, homes, edition } = clusterRecord;
  const before = removalOf(clusterRecord, engine);
  if (before?.step !== from) return clusterRecord;
  const after = { ...before, ...change };
  const next = {
    ...clusterRecord,
    removals: removals.map((each) => (each === before ? after : each)),
    edition: edition + 1,
  };
  if (from !== "emptied") return next;
  return {
    ...next,
    engines: engines.filter((name) => name !== engine),
    removals: next.removals.map((each) => (each.successor === engine ? { ...each, successor: after.successor } : each)),
    homes: withoutEngine(homes, engine),
  };
}

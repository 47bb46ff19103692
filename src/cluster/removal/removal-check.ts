import { quote } from "../../base/text.ts";
import type { LeaseRecord } from "../membership/lease-format.ts";

/** Why a member cannot be removed, if it cannot. `isShared` is false where all the engines are in one process. */
export function checkRemoval(
  engine: string,
  staying: readonly string[],
  isShared: boolean,
  leaseRecordOf: (engine: string) => LeaseRecord | undefined,
): string | undefined {
  if (!isShared) {
    const last = [engine, ...staying].sort().at(-1) as string;
    const why = "the engines of one process are named from A on, and --engines says only how many there are";
    return engine === last ? undefined : `${why}; remove ${quote(last)} first`;
  }
  const leases = staying.map(leaseRecordOf);
  if (leaseRecordOf(engine)?.stores && leases.every((lease) => lease?.stores === false))
    return `the engines that would stay store nothing, so the persistent messages of ${quote(engine)} would not be safe there`;
  if (leases.every((lease) => lease?.isStandIn))
    return `no engine that would stay has a process of its own, so none would be left running; start one first`;
  return undefined;
}

import { DATA_LOST } from "../cluster-error.ts";
import type { ClusterKv } from "../kv/cluster-kv.ts";
import { type ClusterRecord, readClusterRecord, updateClusterRecord } from "./cluster-record.ts";

/** Reads the cluster record. If the KV has lost it, or has an older one than `known`, `known` is written back first. */
export async function readOrRestoreClusterRecord(
  kv: ClusterKv,
  known: ClusterRecord,
  onWrittenBack: () => void,
): Promise<ClusterRecord> {
  const found = await readClusterRecord(kv);
  if (found && restored(found, known) === found) return found;
  let wasLost = false;
  const clusterRecord = await updateClusterRecord(kv, (latest) => {
    const next = latest ? restored(latest, known) : known;
    wasLost = next !== latest;
    return next;
  });
  if (wasLost) onWrittenBack();
  return clusterRecord;
}

function restored(found: ClusterRecord, known: ClusterRecord): ClusterRecord {
  if (found.id !== known.id) throw DATA_LOST;
  if (found.edition >= known.edition && includesAll(namesIn(found), namesIn(known))) return found;
  if (found.edition < known.edition && includesAll(namesIn(known), namesIn(found))) return known;
  // A process has joined the older record meanwhile, so the two lists of engines are merged.
  const engines = [...known.engines, ...found.engines.filter((engine) => !namesIn(known).includes(engine))];
  return { ...known, engines, edition: Math.max(known.edition, found.edition) + 1 };
}

/** Every engine that has ever joined. */
function namesIn({ engines, removals = [] }: ClusterRecord): string[] {
  return [...engines, ...removals.map(({ engine }) => engine)];
}

function includesAll(engines: readonly string[], others: readonly string[]): boolean {
  return others.every((engine) => engines.includes(engine));
}

import { isDeepStrictEqual } from "node:util";
import { encodeChanges } from "../log/changes.ts";
import type { Change } from "../store.ts";
import { appendCommit, type LogWriter } from "./append.ts";
import { type LogState, POSITION_NOTE } from "./log-state.ts";

type Item = Extract<Change, { kind: "note" | "save-queue" | "add" }>;

/**
 * Rewrites a log that has just been taken over, and replayed into `found`, to match `copy` at a position beyond
 * `position`. That is one commit, so after a crash the log is either complete or still detectably short.
 */
export async function writeBack(writer: LogWriter, found: LogState, copy: LogState, position: number): Promise<void> {
  const append = async (changes: Change[], floor?: number): Promise<void> => {
    const outcome = await appendCommit(writer, found, encodeChanges(changes), floor);
    if (outcome !== "appended") throw new Error("its stream changed while it was being written back");
  };
  await append([...differences(found, copy), { kind: "note", key: POSITION_NOTE, value: String(position) }]);
  // Announce the missing head as purged only now that its contents have been written again.
  if (found.lacksHead) await append([], found.firstSequence);
}

function differences(found: LogState, copy: LogState): Change[] {
  const [present, wanted] = [itemsOf(found), itemsOf(copy)];
  const removals = [...present].flatMap(([key, item]) => (wanted.has(key) ? [] : removalOf(item)));
  const emptied = new Set(removals.flatMap((change) => (change.kind === "remove-queue" ? change.queueId : [])));
  const isThere = (key: string, item: Item): boolean =>
    !(item.kind === "add" && emptied.has(item.queueId)) && isDeepStrictEqual(present.get(key), item);
  return [...removals, ...[...wanted].flatMap(([key, item]) => (isThere(key, item) ? [] : item))];
}

function itemsOf({ contents }: LogState): Map<string, Item> {
  return new Map(Array.from(contents.oldestFirst(), ({ change }) => [keyOf(change), change]));
}

function keyOf(item: Item): string {
  if (item.kind === "note") return `note ${item.key}`;
  return item.kind === "save-queue" ? `queue ${item.queue.id}` : `message ${item.queueId} ${item.entry.sequence}`;
}

function removalOf(item: Item): Change {
  if (item.kind === "note") return { ...item, value: "" };
  if (item.kind === "save-queue") return { kind: "remove-queue", queueId: item.queue.id };
  return { kind: "remove", queueId: item.queueId, sequence: item.entry.sequence };
}

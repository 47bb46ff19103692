import { setImmediate as nextTurn } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { changeBytes, encodeChanges, type LogChange } from "../log/changes.ts";
import { appendCommit, type LogWriter } from "./append.ts";
import type { Item } from "./live-items.ts";
import { type LogState, POSITION_NOTE, WRITE_BACK_NOTE } from "./log-state.ts";

/** Comparing a deep backlog takes seconds, in which leases must still be renewed. */
const COMPARISONS_PER_TURN = 1000;

/**
 * Rewrites a log that has just been taken over, and replayed into `found`, to match `copy` at a position beyond
 * `position`, in commits of about `stepBytes`. The first sets a note that the last removes, so after a crash the log is
 * either complete or still detectably short.
 */
export async function writeBack(
  writer: LogWriter,
  found: LogState,
  copy: LogState,
  position: number,
  stepBytes: number,
): Promise<void> {
  const append = async (changes: LogChange[], floor?: number): Promise<void> => {
    const outcome = await appendCommit(writer, found, encodeChanges(changes), floor);
    if (outcome !== "appended") throw new Error("its stream changed while it was being written back");
    found.checkpointIfDue();
  };
  let step: LogChange[] = [{ kind: "note", key: WRITE_BACK_NOTE, value: "unfinished" }];
  let [roomBytes, compared] = [stepBytes, 0];
  for (const change of found === copy ? [] : differences(found, copy)) {
    if (change !== undefined) {
      step.push(change);
      roomBytes -= changeBytes(change);
    }
    if (roomBytes <= 0) {
      await append(step);
      [step, roomBytes] = [[], stepBytes];
    }
    if (++compared % COMPARISONS_PER_TURN === 0) await nextTurn(undefined, { signal: writer.signal });
  }
  step.push({ kind: "note", key: WRITE_BACK_NOTE, value: "" });
  await append([...step, { kind: "note", key: POSITION_NOTE, value: String(position) }]);
  found.dropUnusedBodies();
  // Announce the missing head as purged only now that its contents have been written again.
  if (found.lacksHead) await append([], found.firstSequence);
}

/** For each item of either state, the change that `found` needs, if it needs one. */
function* differences({ items: present }: LogState, { items: wanted }: LogState): Iterable<LogChange | undefined> {
  const emptied = new Set<number>();
  for (const key of present.keys()) {
    const removal = wanted.has(key) ? undefined : removalOf(present.get(key) as Item);
    if (removal?.kind === "remove-queue") emptied.add(removal.queueId);
    yield removal;
  }
  for (const key of wanted.keys()) {
    const item = wanted.get(key) as Item;
    const isThere = !("queueId" in item && emptied.has(item.queueId)) && isDeepStrictEqual(present.get(key), item);
    yield isThere ? undefined : item;
  }
}

function removalOf(item: Item): LogChange | undefined {
  switch (item.kind) {
    case "note":
      return item.key === WRITE_BACK_NOTE ? undefined : { ...item, value: "" };
    case "save-queue":
      return { kind: "remove-queue", queueId: item.queue.id };
    case "add":
    case "add-shared":
      return { kind: "remove", queueId: item.queueId, sequence: item.entry.sequence };
    case "add-body":
      // A body goes with its last reference.
      return undefined;
  }
}

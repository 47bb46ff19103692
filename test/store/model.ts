import { hash } from "node:crypto";
import type { Change, Store } from "../../src/store/store.ts";
import { add, entry, remove, saveQueue } from "./support.ts";

/** What a store holds, as one line of text for each note, queue, entry and message. */
export type Model = Readonly<Record<string, string>>;

const digestOf = (bytes: Uint8Array) => hash("sha1", bytes);
const textOf = (fields: object) => JSON.stringify(fields, Object.keys(fields).sort());

export function modelOf(store: Pick<Store, "notes" | "queues" | "entries" | "message">): Model {
  const changes: Change[] = Array.from(store.notes(), ([key, value]) => ({ kind: "note", key, value }));
  for (const queue of store.queues()) {
    changes.push({ kind: "save-queue", queue });
    for (const entry of store.entries(queue.id))
      changes.push({ kind: "add", queueId: queue.id, entry, message: store.message(queue.id, entry.sequence) });
  }
  return applied({}, changes);
}

export function applied(before: Model, changes: readonly Change[]): Model {
  const model = { ...before };
  const forget = (prefix: string) => {
    for (const key of Object.keys(model)) if (key.startsWith(prefix)) delete model[key];
  };
  for (const change of changes) {
    if (change.kind === "note" && change.value === "") delete model[`note ${change.key}`];
    else if (change.kind === "note") model[`note ${change.key}`] = change.value;
    else if (change.kind === "save-queue") model[`${change.queue.id}/`] = textOf(change.queue);
    else if (change.kind === "remove-queue") forget(`${change.queueId}/`);
    else if (change.kind === "remove") forget(`${change.queueId}/${change.sequence}/`);
    else {
      const place = `${change.queueId}/${change.entry.sequence}/`;
      if (change.kind === "add") model[`${place}message`] = digestOf(change.message);
      if (model[`${place}message`]) model[`${place}entry`] = textOf(change.entry);
    }
  }
  return model;
}

/** Commits of every kind of change, with small, large and shared bodies. Each leaves the store different. */
export function randomCommits(roll: (bound: number) => number, count: number, firstSequence = 1): Change[][] {
  const bodyOf = (sizeBytes: number) => Buffer.alloc(sizeBytes, `<${roll(1e9)}>`);
  const recurring = bodyOf(20_000);
  const queueIds = [101, 102, 103];
  const added: [queueId: number, sequence: number][] = [];
  let sequence = firstSequence;
  const addTo = (ids: number[], body: Buffer) =>
    ids.flatMap((id) => {
      added.push([id, sequence]);
      return [saveQueue(id, `queue ${id}`), add(id, sequence++, body)];
    });
  const anyQueue = () => queueIds[roll(queueIds.length)];
  const removeOne = () => added.splice(roll(added.length || 1), 1).map((place) => remove(...place));
  const choices = [
    () => addTo([anyQueue()], bodyOf(1 + roll(300))),
    () => addTo([anyQueue()], bodyOf(1 + roll(9000))),
    () => addTo([anyQueue()], recurring),
    () => addTo(queueIds, bodyOf(100 + roll(3000))),
    removeOne,
    removeOne,
    removeOne,
    () =>
      added
        .slice(0, 1)
        .map(([queueId, at]) => ({ kind: "update", queueId, entry: entry(at, { deliveryCount: 1 + roll(9) }) })),
    () => [{ kind: "note", key: "sometimes", value: roll(2) ? "" : "set" }],
    () => (roll(3) ? [] : [{ kind: "remove-queue", queueId: anyQueue() }]),
  ];
  return Array.from({ length: count }, (_, index) => [
    ...Array.from({ length: 1 + roll(4) }, () => choices[roll(choices.length)]()).flat(),
    { kind: "note", key: "commit", value: `${firstSequence}+${index}` },
  ]);
}

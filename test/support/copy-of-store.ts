import type { Change, Store } from "../../src/store/store.ts";

/** The changes that give another store this one's present queues, messages and notes. */
export function copyOfStore(store: Store): Change[] {
  const queues = [...store.queues()].flatMap((queue) => [
    { kind: "save-queue", queue },
    ...Array.from(store.entries(queue.id), (entry) => {
      return { kind: "add", queueId: queue.id, entry, message: store.message(queue.id, entry.sequence) };
    }),
  ]);
  return [...queues, ...Array.from(store.notes(), ([key, value]) => ({ kind: "note", key, value }))];
}

import { setImmediate as nextTurn } from "node:timers/promises";
import { onTestFinished } from "vitest";
import type { Log } from "../../src/store/jetstream/log.ts";
import { RECORD_OVERHEAD_BYTES } from "../../src/store/jetstream/log-state.ts";
import { type LogStoreOptions, openLogStore } from "../../src/store/jetstream/open.ts";
import type { Store } from "../../src/store/store.ts";

export type Call = "append" | "read" | "bounds" | "purge";

/** A log in memory. Each call goes through `carry`, which a test replaces to lose, delay or watch it. */
export class FakeLog implements Log {
  maxRecordBytes: number;
  connectionCount = 0;
  readonly records = new Map<number, Buffer>();
  first = 1;
  last = 0;
  carry: <Result>(call: Call, effect: () => Result) => Promise<Result> = async (_, effect) => effect();

  constructor(maxRecordBytes: number) {
    this.maxRecordBytes = maxRecordBytes;
  }

  get sizeBytes() {
    return [...this.records.values()].reduce((sum, record) => sum + record.length + RECORD_OVERHEAD_BYTES, 0);
  }

  append(record: Uint8Array, after: number) {
    return this.carry("append", () => {
      if (record.length > this.maxRecordBytes) throw new Error("the record is too large");
      if (after !== this.last) return "conflict" as const;
      this.records.set(++this.last, Buffer.from(record));
      return this.last;
    });
  }

  read(sequence: number) {
    return this.carry("read", () => this.records.get(sequence));
  }

  bounds() {
    return this.carry("bounds", () => ({ first: this.first, last: this.last }));
  }

  purge(before: number) {
    return this.carry("purge", () => {
      while (this.first < before) this.records.delete(this.first++);
    });
  }

  /** As when NATS comes back on an older copy of its folder. */
  revertTo(older: FakeLog) {
    this.records.clear();
    for (const [sequence, record] of older.records) this.records.set(sequence, record);
    Object.assign(this, { first: older.first, last: older.last, connectionCount: this.connectionCount + 1 });
  }

  copy() {
    const copy = Object.assign(new FakeLog(this.maxRecordBytes), { first: this.first, last: this.last });
    for (const [sequence, record] of this.records) copy.records.set(sequence, record);
    return copy;
  }
}

/** The store retries at the next turn of the event loop, and closes with the test. */
export async function openOn(log: Log, options: Partial<LogStoreOptions> = {}, onFenced = () => {}) {
  const store = await openLogStore(log, onFenced, { pause: () => nextTurn(), ...options });
  onTestFinished(() => store.close().then(() => store.logState.close()));
  return store;
}

/** All that a store holds of queues 0 to 2, in a form that compares quickly. */
export function dump(store: Store) {
  const messages = [0, 1, 2].map((id) =>
    Array.from(store.entries(id), (entry) => [entry, store.message(id, entry.sequence)?.toString("latin1")]),
  );
  return JSON.stringify({ queues: [...store.queues()], notes: [...store.notes()].sort(), messages });
}

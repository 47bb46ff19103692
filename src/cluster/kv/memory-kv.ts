import type { ClusterKv, KvEntry } from "./cluster-kv.ts";

/** For a cluster whose engines share one process. As in NATS, revisions count the writes to all keys together. */
export class MemoryKv implements ClusterKv {
  readonly #entries = new Map<string, KvEntry>();
  #lastRevision = 0;

  async read(key: string): Promise<KvEntry | undefined> {
    return this.#entries.get(key);
  }

  async write(key: string, value: string, revision: number): Promise<boolean> {
    if (revision !== (this.#entries.get(key)?.revision ?? 0)) return false;
    this.#entries.set(key, { value, revision: ++this.#lastRevision });
    return true;
  }

  async delete(key: string, revision: number): Promise<void> {
    if (this.#entries.get(key)?.revision === revision) this.#entries.delete(key);
  }
}

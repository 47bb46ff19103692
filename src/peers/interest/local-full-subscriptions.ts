import { formatSize } from "../../base/units.ts";
import type { Subscription } from "../../engine/index.ts";
import { type FullFilter, keyOfFilter } from "../protocol/interest-messages.ts";

/** If a topic's full subscriptions take more than this to describe, they are advertised as one that wants everything. */
const MAX_BYTES_PER_TOPIC = 32 * 1024;

/** This engine's full subscriptions, by topic. Those with the same filter and `overflow` are advertised as one. */
export class LocalFullSubscriptions {
  readonly #byTopic = new Map<string, Map<string, Set<Subscription>>>();
  readonly #keys = new Map<Subscription, string>();

  all(): Subscription[] {
    return [...this.#keys.keys()];
  }

  add(topic: string, subscription: Subscription): void {
    const key = keyOfFilter(describe(subscription));
    const byKey = this.#byTopic.get(topic) ?? new Map<string, Set<Subscription>>();
    this.#byTopic.set(topic, byKey.set(key, (byKey.get(key) ?? new Set<Subscription>()).add(subscription)));
    this.#keys.set(subscription, key);
  }

  delete(topic: string, subscription: Subscription): void {
    const [key, byKey] = [this.#keys.get(subscription), this.#byTopic.get(topic)];
    if (key === undefined || byKey === undefined) return;
    this.#keys.delete(subscription);
    byKey.get(key)?.delete(subscription);
    if (byKey.get(key)?.size === 0) byKey.delete(key);
    if (byKey.size === 0) this.#byTopic.delete(topic);
  }

  filtersOf(topic: string): FullFilter[] | undefined {
    const byKey = this.#byTopic.get(topic);
    if (byKey === undefined) return undefined;
    const filters: FullFilter[] = [];
    let bytes = 0;
    for (const [subscription] of byKey.values()) {
      const filter = describe(subscription as Subscription);
      bytes += Buffer.byteLength(JSON.stringify(filter));
      if (bytes > MAX_BYTES_PER_TOPIC)
        return [{ ...filter, selector: undefined, exceptFrom: undefined, owner: undefined }];
      filters.push(filter);
    }
    return filters;
  }
}

function describe({ queue, durable, selector, exceptFrom, owner }: Subscription): FullFilter {
  const { overflow, maxMessages, maxBytes } = queue.settings;
  return {
    queue: queue.name,
    durable,
    selector: selector?.text,
    exceptFrom,
    owner: exceptFrom === undefined ? undefined : owner,
    overflow: overflow === "block" ? "block" : "reject",
    limit: queue.depth >= maxMessages ? `maxMessages of ${maxMessages}` : `maxBytes of ${formatSize(maxBytes)}`,
  };
}

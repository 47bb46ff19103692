import { quote } from "../../base/text.ts";
import { FullSubscription, PatternTree } from "../../engine/index.ts";
import { SelectorError } from "../../selector/error.ts";
import { parseAcceptedSelector } from "../../selector/selector.ts";
import { type FullFilter, keyOfFilter } from "../protocol/interest-messages.ts";
import { subjectOf } from "../protocol/interest-notes.ts";

interface FullTopic {
  readonly engine: string;
  readonly segments: readonly string[];
  readonly filters: readonly FullFilter[];
  /** Those of the filters that are in force, by key. */
  subscriptions: Map<string, FullSubscription>;
}

/**
 * The full subscriptions of the other engines. While an engine is out of reach only its durable ones count, since the
 * others may have ended.
 */
export class RemoteFullSubscriptions {
  readonly #isReachable: (engine: string) => boolean;
  readonly #bySubject = new Map<string, FullTopic>();
  readonly #index = new PatternTree<FullTopic>();
  readonly #notDurable = new Set<FullTopic>();

  constructor(isReachable: (engine: string) => boolean) {
    this.#isReachable = isReachable;
  }

  get isEmpty(): boolean {
    return this.#bySubject.size === 0;
  }

  /** Those that a topic's name matches, on the engines that pass the test. */
  match(name: string, isCounted: (engine: string) => boolean): FullSubscription[] {
    const found: FullSubscription[] = [];
    this.#index.match(name.split("."), ({ engine, subscriptions }) => {
      if (isCounted(engine)) found.push(...subscriptions.values());
    });
    return found;
  }

  put(engine: string, topic: string, filters: readonly FullFilter[] = []): void {
    const subject = subjectOf(engine, topic);
    const before = this.#bySubject.get(subject);
    if (before === undefined && filters.length === 0) return;
    if (before !== undefined) {
      this.#bySubject.delete(subject);
      this.#index.delete(before.segments, before);
      this.#notDurable.delete(before);
    }
    const after = { engine, segments: topic.split("."), filters, subscriptions: before?.subscriptions ?? new Map() };
    if (filters.length > 0) {
      this.#bySubject.set(subject, after);
      this.#index.add(after.segments, after);
      if (filters.some(({ durable }) => !durable)) this.#notDurable.add(after);
    }
    this.#review(after);
  }

  onPathsChanged(): void {
    for (const topic of this.#notDurable) this.#review(topic);
  }

  #review(topic: FullTopic): void {
    const { engine, filters, subscriptions: before } = topic;
    topic.subscriptions = new Map();
    for (const filter of filters) {
      if (!filter.durable && !this.#isReachable(engine)) continue;
      const key = keyOfFilter(filter);
      const subscription = before.get(key) ?? create(filter);
      if (subscription === undefined) continue;
      subscription.detail = `queue "${filter.queue}" is full: it holds its ${filter.limit}, on engine ${quote(engine)}`;
      topic.subscriptions.set(key, subscription);
    }
    for (const [key, subscription] of before) if (!topic.subscriptions.has(key)) subscription.release();
  }
}

/** Undefined for a selector that no engine would have accepted. */
function create({ selector = "", exceptFrom, owner, overflow }: FullFilter): FullSubscription | undefined {
  try {
    return new FullSubscription({ selector: parseAcceptedSelector(selector), exceptFrom, owner }, overflow);
  } catch (error) {
    if (error instanceof SelectorError) return undefined;
    throw error;
  }
}

import { topicNameOf } from "../../amqp/message/conventions.ts";
import { parseSelector } from "../../selector/index.ts";
import { SYSTEM_PREFIX } from "../names.ts";
import type { Consumer, ConsumerOptions } from "../queue/consumer.ts";
import type { Queues } from "../queues.ts";
import { quote, Refusal } from "../refusal.ts";
import {
  DEFAULT_QUEUE_SETTINGS,
  DEFAULT_SUBSCRIBER_SETTINGS,
  type EngineSettings,
  type QueueSettings,
  settingsFor,
} from "../settings.ts";
import { MAX_SUBSCRIPTION_NAME_LENGTH, queueNameOf, type SubscriptionName } from "./subscription-name.ts";
import type { Interest, Subscription } from "./topic.ts";
import type { Topics } from "./topics.ts";

export interface SubscriptionRequest extends Interest {
  readonly durable: boolean;
  readonly shared: boolean;
  /** Counts only for a durable or shared subscription. */
  readonly name: SubscriptionName;
}

/** What the store keeps of a durable subscription. */
interface Definition {
  readonly topic: string;
  readonly selector?: string | undefined;
  readonly exceptFrom?: string | undefined;
  readonly shared: boolean;
}

/** The life of subscriptions, by the rules of JMS 3.1 §8.3. One that is not durable ends with its last consumer. */
export class Subscriptions {
  readonly #byQueueName = new Map<string, Subscription>();
  readonly #settings: EngineSettings;
  readonly #queues: Queues;
  readonly #topics: Topics;
  #privateCount = 0;

  constructor(settings: EngineSettings, queues: Queues, topics: Topics) {
    this.#settings = settings;
    this.#queues = queues;
    this.#topics = topics;
    for (const stored of queues.storedUnder(`${SYSTEM_PREFIX}durable.`)) {
      const { topic, selector = "", exceptFrom, shared }: Definition = JSON.parse(stored.definition as string);
      // An earlier one of this name is still there if its removal failed to commit.
      const replaced = this.#byQueueName.get(stored.name);
      if (replaced) this.#delete(replaced);
      const queue = queues.restore(stored, this.#settingsOf(topic, true));
      this.#add({ queue, topic, selector: parseSelector(selector), exceptFrom, shared, durable: true });
    }
  }

  all(): Iterable<Subscription> {
    return this.#byQueueName.values();
  }

  ofQueue(name: string): Subscription | undefined {
    return this.#byQueueName.get(name);
  }

  findDurable(name: SubscriptionName): Subscription | undefined {
    return this.#byQueueName.get(queueNameOf("durable", name));
  }

  /** The subscription that a request would join or replace. */
  namedBy({ durable, shared, name }: SubscriptionRequest): Subscription | undefined {
    return durable || shared ? this.#byQueueName.get(queueNameOf(durable ? "durable" : "shared", name)) : undefined;
  }

  join(request: SubscriptionRequest, options: Pick<ConsumerOptions, "recipient" | "onHanded">): Consumer | Refusal {
    const existing = this.namedBy(request);
    const refusal = this.#topics.objectionToSubscribing(request.topic) ?? objection(request, existing);
    if (refusal !== undefined) return refusal;
    const isKept = existing !== undefined && isSame(existing, request);
    if (existing !== undefined && !isKept) this.#delete(existing);
    const subscription = isKept ? existing : this.#create(request);
    subscription.queue.save();
    const onClosed = (): void => {
      if (!subscription.durable && subscription.queue.consumerCount === 0) this.#delete(subscription);
    };
    return subscription.queue.subscribe({ ...options, selector: undefined, onClosed });
  }

  unsubscribe(name: SubscriptionName): Refusal | undefined {
    const subscription = this.findDurable(name);
    if (subscription === undefined) return undefined;
    if (subscription.queue.isInUse) return inUse(name, "still has a consumer, or a message in a transaction");
    this.#delete(subscription);
    return undefined;
  }

  endAll(temporaryTopic: string): void {
    for (const subscription of this.#topics.subscriptionsTo(temporaryTopic)) this.#delete(subscription);
  }

  #create({ topic, selector, exceptFrom, durable, shared, name }: SubscriptionRequest): Subscription {
    const settings = this.#settingsOf(topic, durable);
    const definition: Definition = { topic, selector: selector?.text, exceptFrom, shared };
    const ownName = { clientId: name.clientId?.slice(0, 100), name: String(++this.#privateCount) };
    const queue = durable
      ? this.#queues.define(queueNameOf("durable", name), settings, JSON.stringify(definition))
      : this.#queues.createTemporary(
          shared ? queueNameOf("shared", name) : queueNameOf("subscriber", ownName),
          settings,
        );
    return this.#add({ queue, topic, selector, exceptFrom, durable, shared });
  }

  #add(subscription: Subscription): Subscription {
    this.#byQueueName.set(subscription.queue.name, subscription);
    this.#topics.listen(subscription);
    return subscription;
  }

  #delete(subscription: Subscription): void {
    if (!this.#byQueueName.delete(subscription.queue.name)) return;
    this.#topics.unlisten(subscription);
    this.#queues.delete(subscription.queue);
  }

  #settingsOf(topic: string, durable: boolean): QueueSettings {
    const defaults = durable ? DEFAULT_QUEUE_SETTINGS : DEFAULT_SUBSCRIBER_SETTINGS;
    const name = topicNameOf(topic);
    return name === undefined ? defaults : settingsFor(name, this.#settings.topics, defaults);
  }
}

function objection(request: SubscriptionRequest, existing: Subscription | undefined): Refusal | undefined {
  const { name, durable, shared, topic } = request;
  if (durable && topicNameOf(topic) === undefined) {
    return new Refusal("invalid-address", "a temporary topic can have no durable subscription");
  }
  if ((durable || shared) && Math.max(name.name.length, name.clientId?.length ?? 0) > MAX_SUBSCRIPTION_NAME_LENGTH) {
    const limit = `at most ${MAX_SUBSCRIPTION_NAME_LENGTH} characters`;
    return new Refusal("invalid-address", `a subscription's name and client id each have ${limit}`);
  }
  if (existing === undefined) return undefined;
  if (existing.shared !== shared) return inUse(name, `exists, and is ${existing.shared ? "shared" : "not shared"}`);
  if (!shared && existing.queue.consumerCount > 0) return inUse(name, "already has its consumer");
  const isReplaceable = isSame(existing, request) || !existing.queue.isInUse;
  return isReplaceable ? undefined : inUse(name, "is in use with another topic or selector");
}

function isSame(a: Interest, b: Interest): boolean {
  return a.topic === b.topic && a.selector?.text === b.selector?.text && a.exceptFrom === b.exceptFrom;
}

function inUse({ name }: SubscriptionName, how: string): Refusal {
  return new Refusal("in-use", `subscription ${quote(name)} ${how}`);
}

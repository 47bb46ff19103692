import type { Envelope } from "../../amqp/message/envelope.ts";
import { quote } from "../../base/text.ts";
import type { Selector } from "../../selector/index.ts";
import type { Destination } from "../queue/destination.ts";
import type { ConsumerOptions } from "../queue/dispatch/consumer.ts";
import type { ConsumerHandle, DeliveryTarget } from "../queue/dispatch/delivery-target.ts";
import type { Queue } from "../queue/queue.ts";
import type { FullSubscription } from "../topic/full-subscription.ts";
import { Refusal } from "./refusal.ts";

/** What other engines learn of a subscription. */
export interface SubscribedTopic {
  readonly topic: string;
  readonly durable: boolean;
  readonly queue: Queue;
}

/** The other engines, as this one sees them. Each address is canonical, and `home` is the engine that it names. */
export interface RemoteDestinations {
  destination(address: string, home: string): Destination | Refusal;
  consume(address: string, home: string, options: ConsumerOptions): ConsumerHandle | Refusal;
  browse(
    address: string,
    home: string,
    selector: Selector | undefined,
    deliveryTarget: DeliveryTarget,
  ): ConsumerHandle | Refusal;
  /** The outboxes that a message on a global topic must enter to reach the subscribers elsewhere. */
  outboxesFor(topic: string, envelope: Envelope): readonly Queue[];
  /** The full subscriptions to a topic on the engines that such a message goes to, whatever their filters. */
  fullSubscriptionsTo(topic: string, envelope: Envelope): readonly FullSubscription[] | undefined;
  onSubscribed(subscription: SubscribedTopic): void;
  onUnsubscribed(subscription: SubscribedTopic): void;
}

/** For an engine that has not been given any peers. */
export const NO_REMOTES: RemoteDestinations = {
  destination: unknownEngine,
  consume: unknownEngine,
  browse: unknownEngine,
  outboxesFor: () => [],
  fullSubscriptionsTo: () => undefined,
  onSubscribed(): void {},
  onUnsubscribed(): void {},
};

export function unknownEngine(address: string, home: string): Refusal {
  return new Refusal("not-found", `${quote(address)} names an unknown engine: no route has ever led to ${quote(home)}`);
}

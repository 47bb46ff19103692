import {
  type ConsumerHandle,
  type ConsumerOptions,
  type DeliveryTarget,
  type PeeringApi,
  type Queue,
  Refusal,
  restrictedTo,
} from "../../engine/index.ts";
import { SelectorError } from "../../selector/error.ts";
import type { Selector } from "../../selector/selector.ts";
import { parseAcceptedSelector } from "../../selector/selector.ts";
import type { FlowHeader } from "../protocol/peer-header.ts";
import type { Origin } from "../routing/origin.ts";

/** The queue that a `ProxyConsumer` reads, and how to subscribe to it. */
export interface ProxySource {
  readonly queue: Queue;
  /** Set for a subscription. */
  readonly edition?: string | undefined;
  open(deliveryTarget: DeliveryTarget, admits: NonNullable<ConsumerOptions["admits"]>): ConsumerHandle;
}

export function proxySourceFor(flow: FlowHeader, peering: PeeringApi, from: Origin): ProxySource | Refusal {
  const { subscriptions, queues } = peering;
  const terms = from.isTrusted ? flow.subscription : undefined;
  const parsed = selectorOf((terms ?? flow).selector);
  if (parsed instanceof Refusal) return parsed;
  const selector = restrictedTo(flow.reader, parsed);

  if (terms !== undefined) {
    const name = { clientId: undefined, ...terms.name };
    const subscription = subscriptions.open({ exceptFrom: undefined, ...terms, name, selector });
    if (subscription instanceof Refusal) return subscription;
    const { queue, edition } = subscription;
    return {
      queue,
      edition,
      open: (deliveryTarget, admits) => subscriptions.consume(subscription, { deliveryTarget, admits }),
    };
  }

  if (from.isTrusted && !flow.browsing && peering.isOwnTemporary(flow.queue)) {
    return temporarySource(flow, selector, peering);
  }

  // An engine of the cluster may learn of a change of queue points before or after this one, so it is not refused for
  // that.
  const misplaced = from.isTrusted ? undefined : peering.checkHasPoint(flow.queue);
  const queue = misplaced ?? queues.resolve(peering.addresses.canonical(flow.queue));
  if (queue instanceof Refusal) return queue;
  // On an exclusive queue the home picks the engine, and that picks its consumer. If both picked, they could disagree.
  const exclusiveGroup = flow.from;
  return {
    queue,
    open: (deliveryTarget, admits) =>
      flow.browsing
        ? queue.browse(deliveryTarget, selector)
        : queue.subscribe({ deliveryTarget, selector, admits, exclusiveGroup }),
  };
}

/** The other engine has checked that its client is the owner. The queue is kept for as long as the credit lasts. */
function temporarySource(flow: FlowHeader, selector: Selector | undefined, peering: PeeringApi): ProxySource {
  const leave = peering.holdTemporary(flow.queue);
  const queue = peering.queues.resolve(flow.queue) as Queue;
  return {
    queue,
    open(deliveryTarget, admits): ConsumerHandle {
      if (!flow.lodging) return queue.subscribe({ deliveryTarget, selector, admits, onClosed: leave });
      return { deliveryTarget, pull: () => deliveryTarget.caughtUp(), close: leave };
    },
  };
}

function selectorOf(text = ""): Selector | undefined | Refusal {
  try {
    return parseAcceptedSelector(text);
  } catch (error) {
    if (!(error instanceof SelectorError)) throw error;
    return new Refusal("not-allowed", `invalid selector: ${error.message}`);
  }
}

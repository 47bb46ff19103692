import type { FlowHeader } from "../protocol/peer-header.ts";

export type CreditFilter = Pick<FlowHeader, "selector" | "reader">;
export type RemoteSubscription = NonNullable<FlowHeader["subscription"]>;

/** What a proxy wants of a queue's home. */
export type CreditPurpose =
  | { readonly kind: "consume"; readonly filter: CreditFilter }
  /** Copies of the messages, which stay in the queue. */
  | { readonly kind: "browse"; readonly filter: CreditFilter }
  /** The messages of a durable or shared subscription, which the home creates if necessary. */
  | { readonly kind: "subscribe"; readonly subscription: RemoteSubscription }
  /** No messages: it keeps a temporary queue alive while its owner is connected here. */
  | { readonly kind: "hold" };

/** The purpose as a flow message states it. */
export function purposeFields(
  purpose: CreditPurpose,
  hasConsumers: boolean,
): Pick<FlowHeader, "browsing" | "selector" | "reader" | "subscription" | "lodging"> {
  switch (purpose.kind) {
    case "consume":
    case "browse":
      return { browsing: purpose.kind === "browse", ...purpose.filter };
    case "subscribe":
      return { browsing: false, subscription: hasConsumers ? purpose.subscription : abandoned(purpose.subscription) };
    case "hold":
      return { browsing: false, lodging: true };
  }
}

/** A subscriber that has gone must yield to any other connection of its client, whatever their engines' clocks say. */
function abandoned(subscription: RemoteSubscription): RemoteSubscription {
  const { presence } = subscription;
  return { ...subscription, presence: presence && { "instance": presence.instance, "sinceMs": 0 } };
}

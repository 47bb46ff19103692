import { SYSTEM_PREFIX } from "../names.ts";

/** How a subscription that outlives one consumer is found again. */
export interface SubscriptionName {
  readonly name: string;
  /** Undefined for one that every client may name. */
  readonly clientId: string | undefined;
}

export const MAX_SUBSCRIPTION_NAME_LENGTH = 255;

/** The name under which operators see its queue, such as `$sys.durable.billing.prices`. */
export function queueNameOf(kind: "durable" | "shared" | "subscriber", { clientId, name }: SubscriptionName): string {
  const segments = clientId === undefined ? [name] : [clientId, name];
  return `${SYSTEM_PREFIX}${kind}.${segments.map(escapeSegment).join(".")}`;
}

function escapeSegment(text: string): string {
  return text.replace(/[%.@*>\p{Cc}]/gu, (special) => `%${special.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

import type { Selector } from "../../selector/index.ts";

/** Which of its topic's messages a subscription wants. */
export interface SubscriptionFilter {
  readonly selector: Selector | undefined;
  /** The client id whose own messages it does not want, and the user to whom that belongs. */
  readonly exceptFrom: string | undefined;
  readonly owner: string | undefined;
}

import { count, flag, optional, record, type SchemaOf, text } from "../../base/schema.ts";
import { quote } from "../../base/text.ts";
import { parseAcceptedSelector, SelectorError } from "../../selector/index.ts";
import { DamagedRecord, parseStored } from "../../store/damaged-record.ts";
import type { StoredQueue } from "../../store/store.ts";
import { SYSTEM_PREFIX } from "../model/names.ts";
import type { Subscription } from "./topic.ts";

export const DURABLE_PREFIX = `${SYSTEM_PREFIX}durable.`;

const definition = record({
  "topic": text,
  "selector": optional(text),
  "exceptFrom": optional(text),
  "shared": flag,
  "edition": optional(text),
  "owner": optional(text),
  "since": optional(count),
});

/** What the store keeps of a durable subscription. */
export type SubscriptionDefinition = SchemaOf<typeof definition>;

export function readSubscription(stored: StoredQueue): Omit<Subscription, "queue"> {
  const what = `the definition of ${quote(stored.name)}`;
  const {
    topic,
    selector = "",
    exceptFrom,
    shared,
    edition = "",
    owner,
    since = 0,
  } = parseStored(stored.definition, definition, what);
  try {
    return {
      topic,
      selector: parseAcceptedSelector(selector),
      exceptFrom,
      shared,
      edition,
      owner,
      since,
      durable: true,
    };
  } catch (error) {
    throw error instanceof SelectorError ? new DamagedRecord(what) : error;
  }
}

export function writeSubscription(definition: SubscriptionDefinition): string {
  return JSON.stringify(definition);
}

import type { NamedValues } from "../../amqp/codec/fields.ts";
import { type AmqpValue, type Described, isDescribedAs, textOf } from "../../amqp/codec/values.ts";
import { Condition } from "../../amqp/errors.ts";
import { type AmqpError, amqpError } from "../../amqp/frames/outcomes.ts";
import { SELECTOR_FILTER } from "../../amqp/frames/termini.ts";
import { parseSelector, type Selector, SelectorError } from "../../selector/index.ts";

export interface Filters {
  readonly kind: "filters";
  readonly selector: Selector | undefined;
  /** The filters that are in force. A client learns which those are from our attach (AMQP 1.0 §3.5.3). */
  readonly applied: NamedValues | undefined;
}

/** Clients differ in the keys that they give their filters, so only the descriptors count. */
export function readFilters(requested: NamedValues | undefined): Filters | AmqpError {
  const found = [...(requested ?? [])].find(([, filter]) => isDescribedAs(filter, SELECTOR_FILTER));
  if (found === undefined) return { kind: "filters", selector: undefined, applied: undefined };
  const text = textOf((found[1] as Described).value);
  if (text === undefined) return amqpError(Condition.invalidField, "a selector must be a string");
  try {
    return { kind: "filters", selector: parseSelector(text), applied: new Map<string, AmqpValue>([found]) };
  } catch (error) {
    if (!(error instanceof SelectorError)) throw error;
    return amqpError(Condition.invalidField, `invalid selector: ${error.message}`);
  }
}

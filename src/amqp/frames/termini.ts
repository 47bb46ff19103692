import { composite, oneOf, type ValueOf } from "../codec/composite.ts";
import { boolean, type NamedValues, string, symbol, symbolMap, symbols, uint } from "../codec/fields.ts";
import { type AmqpValue, Described, type Descriptor, Typed } from "../codec/values.ts";
import { outcome } from "./outcomes.ts";

const node = {
  address: string,
  durable: uint,
  expiryPolicy: symbol,
  timeout: uint,
  dynamic: boolean,
  dynamicNodeProperties: symbolMap,
};

// AMQP 1.0 §3.5.3
export const source = composite("source", 0x28, {
  ...node,
  distributionMode: symbol,
  filter: symbolMap,
  defaultOutcome: outcome,
  outcomes: symbols,
  capabilities: symbols,
});
export type Source = ValueOf<typeof source>;

// §3.5.4
const target = composite("target", 0x29, { ...node, capabilities: symbols });
export type Target = ValueOf<typeof target>;

// §4.5.1
const coordinator = composite("coordinator", 0x30, { capabilities: symbols });

export const targetOrCoordinator = oneOf("a target", target, coordinator);

export const SELECTOR_FILTER: Descriptor = { code: 0x468c_0000_0004, name: "apache.org:selector-filter:string" };

export const NO_LOCAL_FILTER: Descriptor = { code: 0x468c_0000_0003, name: "apache.org:no-local-filter:list" };

export function filterSet(selector: string | undefined, noLocal = false): NamedValues | undefined {
  const described = ({ code }: Descriptor, value: AmqpValue): Described =>
    new Described(new Typed("ulong", BigInt(code)), value);
  const filters = new Map<string, AmqpValue>();
  if (selector) filters.set("jms-selector", described(SELECTOR_FILTER, selector));
  if (noLocal) filters.set("no-local", described(NO_LOCAL_FILTER, []));
  return filters.size > 0 ? filters : undefined;
}

/** §3.5.5: the `durable` of a terminus that outlives its link. */
export const UNSETTLED_STATE = 2;

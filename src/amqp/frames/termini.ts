import { composite, oneOf, type ValueOf } from "../codec/composite.ts";
import { boolean, string, symbol, symbolMap, symbols, uint } from "../codec/fields.ts";
import type { Descriptor } from "../codec/values.ts";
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

/** The connection capability of a broker that routes a message by its `to` field. */
export const ANONYMOUS_RELAY = "ANONYMOUS-RELAY";

/** The property of an open which says that a close follows. */
export const ESTABLISHMENT_FAILED = "amqp:connection-establishment-failed";

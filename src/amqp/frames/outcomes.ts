import { composite, oneOf, type ValueOf } from "../codec/composite.ts";
import { binary, boolean, mandatory, string, symbol, symbolMap, uint, ulong } from "../codec/fields.ts";

// AMQP 1.0 §2.8.14
export const error = composite("error", 0x1d, { condition: mandatory(symbol), description: string, info: symbolMap });
export type AmqpError = ValueOf<typeof error>;

export function amqpError(condition: string, description: string): AmqpError {
  return { kind: "error", condition, description };
}

export function describeError({ condition, description }: AmqpError): string {
  return description || condition;
}

// §3.4
const received = composite("received", 0x23, { sectionNumber: mandatory(uint), sectionOffset: mandatory(ulong) });
const accepted = composite("accepted", 0x24, {});
const rejected = composite("rejected", 0x25, { error });
const released = composite("released", 0x26, {});
const modified = composite("modified", 0x27, {
  deliveryFailed: boolean,
  undeliverableHere: boolean,
  messageAnnotations: symbolMap,
});

export const outcome = oneOf("an outcome", accepted, rejected, released, modified);
export type Outcome = ValueOf<typeof outcome>;

// §4.5.5 and §4.5.6
const declared = composite("declared", 0x33, { txnId: mandatory(binary) });
const transactional = composite("transactional-state", 0x34, { txnId: mandatory(binary), outcome });

export const deliveryState = oneOf(
  "a delivery state",
  received,
  accepted,
  rejected,
  released,
  modified,
  declared,
  transactional,
);
export type DeliveryState = ValueOf<typeof deliveryState>;

export const ACCEPTED: Outcome = { kind: "accepted" };
export const RELEASED: Outcome = { kind: "released" };

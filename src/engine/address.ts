import { numberOf } from "../amqp/codec/values.ts";
import { asTopicAddress, JmsAnnotation, JmsDestination, TOPIC_PREFIX } from "../amqp/message/conventions.ts";
import type { Envelope } from "../amqp/message/envelope.ts";
import { TEMPORARY_PREFIX } from "./names.ts";

/**
 * The one spelling of an address on this engine: `orders` for `orders@A`, and a temporary address without
 * `topic://`, since it is known for what it is whatever a client calls it.
 */
export function canonicalAddress(address: string, engine: string): string {
  if (address.startsWith(TEMPORARY_PREFIX)) return address;
  if (address.startsWith(TOPIC_PREFIX + TEMPORARY_PREFIX)) return address.slice(TOPIC_PREFIX.length);
  return address.includes("@") && address.endsWith(`@${engine}`) ? address.slice(0, -engine.length - 1) : address;
}

export function toAddressOf(envelope: Envelope): string | undefined {
  return withKind(envelope.to, envelope, JmsAnnotation.destination);
}

export function replyAddressOf(envelope: Envelope): string | undefined {
  return withKind(envelope.replyTo, envelope, JmsAnnotation.replyTo);
}

/** JMS sends a bare name, and says in an annotation whether it is a topic's. */
function withKind(address: string | undefined, envelope: Envelope, annotation: string): string | undefined {
  if (!address) return undefined;
  const isTopic =
    !address.startsWith(TEMPORARY_PREFIX) && numberOf(envelope.annotation(annotation)) === JmsDestination.topic;
  return isTopic ? asTopicAddress(address) : address;
}

import { numberOf } from "../amqp/codec/values.ts";
import { asTopicAddress, JmsAnnotation, JmsDestination } from "../amqp/message/conventions.ts";
import type { Envelope } from "../amqp/message/envelope.ts";
import { TEMPORARY_PREFIX } from "./names.ts";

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

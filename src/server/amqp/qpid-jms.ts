import { Typed, textOf } from "../../amqp/codec/values.ts";
import type { Open } from "../../amqp/frames/performatives.ts";
import { JmsAnnotation, JmsDestination } from "../../amqp/message/conventions.ts";
import type { Clock } from "../../base/clock.ts";
import { isTemporaryAddress, isTopicAddress, type OutgoingMessage } from "../../engine/index.ts";

// What the broker does specially for Qpid JMS. Three more cases are part of a larger rule, and are explained there:
// - `ConsumerLink` counts a message that Qpid JMS releases as failed, if that means that its listener threw.
// - `CoordinatorLink` rejects a failed commit with its cause's condition, which Qpid JMS does not report as "in doubt".
// - `PendingRedirects` has every engine redirect a client that is being moved, since Qpid JMS may try any of them first.

export function isQpidJms({ properties }: Open): boolean {
  return textOf(properties?.get("product")) === "QpidJMS";
}

const GENERATED_ID = /^ID:[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}:\d+$/;

/** Qpid JMS makes up such an id when it is given none, so whoever presents it again is the same running client. */
export function isGeneratedClientId(clientId: string): boolean {
  return GENERATED_ID.test(clientId);
}

/** Qpid JMS holds a temporary queue by a link on which it never sends, and on which it does not answer a drain. */
export function isTemporaryQueueCreator(linkName: string): boolean {
  return linkName.startsWith("qpid-jms:temp-queue-creator:");
}

/**
 * Without `x-opt-jms-reply-to`, Qpid JMS strips `topic://` from a reply-to and takes it for the kind of destination that
 * it consumes from. This adds the annotation where that would send the reply elsewhere. The bare message stays as it is.
 */
export function withReplyToKind(message: OutgoingMessage, isFromTopic: boolean): OutgoingMessage {
  const { envelope } = message;
  const kind = missingKind(envelope.replyTo, isFromTopic);
  if (kind === undefined || envelope.annotation(JmsAnnotation.replyTo) !== undefined) return message;
  return message.annotated(new Map([[JmsAnnotation.replyTo, new Typed("byte", kind)]]));
}

/** A temporary address needs none, since the broker knows it whatever a client calls it. */
function missingKind(replyTo: string | undefined, isFromTopic: boolean): number | undefined {
  if (!replyTo || isTemporaryAddress(replyTo)) return undefined;
  if (isTopicAddress(replyTo)) return isFromTopic ? undefined : JmsDestination.topic;
  return isFromTopic ? JmsDestination.queue : undefined;
}

const SILENCE_MS = 1000;
/** A bound, since Spring attaches links for as long as it runs. */
const LONGEST_MS = 5000;

/**
 * The time in which Qpid JMS may still be restoring its sessions and links after a failover. If its connection is closed
 * then, it waits for ever for the answer to its last request, and never reconnects.
 */
export class QpidRecoveryPeriod {
  readonly #clock: Clock;
  readonly #openedAtMs: number;
  #activeAtMs: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#openedAtMs = this.#activeAtMs = clock.now();
  }

  get mayBeUnderWay(): boolean {
    return this.#clock.now() < Math.min(this.#activeAtMs + SILENCE_MS, this.#openedAtMs + LONGEST_MS);
  }

  onLink(): void {
    this.#activeAtMs = this.#clock.now();
  }
}

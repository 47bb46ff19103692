import type { NamedValues } from "../../amqp/codec/fields.ts";
import { type AmqpValue, Typed } from "../../amqp/codec/values.ts";
import { JmsAnnotation, JmsDestination, topicNameOf } from "../../amqp/message/conventions.ts";
import { idFromText } from "../../amqp/message/id.ts";
import { type Body, encodeMessage } from "../../amqp/message/message.ts";
import { ttlOf } from "../../amqp/message/sections.ts";
import { wholeNumber, wrong } from "../arguments.ts";
import type { MessageOptions } from "../types.ts";
import { encodeBody } from "./body.ts";
import { toWire } from "./values.ts";

/** What is known only at the moment of sending. */
export interface Dispatch {
  readonly to: string;
  /** The JMS kind of `to`, where its address does not tell. */
  readonly toKind?: number | undefined;
  readonly messageId: string;
  readonly correlationId: string | undefined;
  readonly replyTo?: string | undefined;
  readonly groupSequence?: number | undefined;
  readonly nowMs: number;
  readonly lifetimeMs: number;
  readonly annotations?: NamedValues;
}

/** A message as its sender gave it. Whatever is wrong with it is thrown here, and not when it is sent. */
export class Draft {
  readonly #body: Body | undefined;
  readonly #contentType: string | undefined;
  readonly #subject: string | undefined;
  readonly #group: string | undefined;
  readonly #durable: boolean;
  readonly #priority: number | undefined;
  readonly #properties: NamedValues | undefined;

  constructor(value: unknown, options: MessageOptions, persistentByDefault: boolean) {
    const { properties, priority, subject } = options;
    for (const name of ["correlationId", "subject", "contentType", "group"] as const) {
      if (options[name] !== undefined && typeof options[name] !== "string")
        throw wrong(name, "a string", options[name]);
    }
    const persistent = options.persistent ?? persistentByDefault;
    if (typeof persistent !== "boolean") throw wrong("persistent", "true or false", persistent);
    const { body, contentType } = encodeBody(value, options.contentType);
    this.#body = body;
    this.#contentType = contentType;
    this.#subject = subject;
    this.#group = options.group;
    this.#durable = persistent;
    this.#priority = priority === undefined ? undefined : wholeNumber("priority", priority, 0, 9);
    this.#properties =
      properties &&
      new Map(Object.entries(properties).flatMap(([name, v]) => (v === undefined ? [] : [[name, toWire(name, v)]])));
  }

  encode(dispatch: Dispatch): Buffer {
    const { to, messageId, correlationId, replyTo, groupSequence, nowMs, lifetimeMs } = dispatch;
    const topic = topicNameOf(to);
    const toKind = topic === undefined ? dispatch.toKind : JmsDestination.topic;
    let { annotations } = dispatch;
    if (toKind !== undefined)
      annotations = new Map(annotations).set(JmsAnnotation.destination, new Typed("byte", toKind));
    return encodeMessage({
      header: { kind: "header", durable: this.#durable, priority: this.#priority, ttl: ttlOf(lifetimeMs) },
      annotations,
      properties: {
        kind: "properties",
        messageId,
        to: topic ?? to,
        subject: this.#subject,
        replyTo: replyTo && (topicNameOf(replyTo) ?? replyTo),
        correlationId: correlationId === undefined ? undefined : idFromText(correlationId),
        contentType: this.#contentType,
        creationTime: nowMs,
        groupId: this.#group,
        groupSequence,
      },
      applicationProperties: this.#properties,
      body: this.#body,
    });
  }
}

/** Tells a JMS receiver what kind of destination the reply-to is. */
export function replyToKind(kind: keyof typeof JmsDestination): [string, AmqpValue] {
  return [JmsAnnotation.replyTo, new Typed("byte", JmsDestination[kind])];
}

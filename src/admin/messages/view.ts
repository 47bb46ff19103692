import { isUtf8 } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import type { NamedValues } from "../../amqp/codec/fields.ts";
import { DecodeError } from "../../amqp/errors.ts";
import { Envelope } from "../../amqp/message/envelope.ts";
import { type Body, decodeMessage } from "../../amqp/message/message.ts";
import { replyAddressOf } from "../../engine/address.ts";
import { ownExpiry } from "../../engine/message.ts";
import { asJson } from "./json-values.ts";

const MAX_SHOWN_BYTES = 4096;
/** For the properties together, and for the annotations. */
const MAX_SHOWN_CHARACTERS = 16_384;
const MAX_SHOWN_VALUES = 100;
const TEXT_TYPE = /^text\/|json|xml/i;

interface BodyView {
  readonly body?: string;
  readonly bodyBase64?: string;
  readonly bodyTruncated: boolean;
}

/** A message as an operator is shown it. Every part is cut, so a list of them is small whatever they hold. */
export interface MessageView extends BodyView {
  readonly messageId: string | null;
  readonly correlationId: string | null;
  readonly replyTo: string | null;
  readonly subject: string | null;
  readonly contentType: string | null;
  readonly persistent: boolean;
  readonly priority: number;
  readonly deliveryCount: number;
  readonly expiresAt: string | null;
  readonly properties: Record<string, unknown>;
  readonly annotations: Record<string, unknown>;
  readonly sizeBytes: number;
  readonly malformed?: string;
}

export function viewOf(bytes: Buffer, nowMs: number): MessageView {
  const envelope = new Envelope(bytes, true);
  const { subject, contentType } = envelope.properties();
  const expiry = new Date(ownExpiry(envelope, nowMs) ?? Number.NaN);
  return {
    messageId: field(envelope.messageId),
    correlationId: field(envelope.correlationId),
    replyTo: field(replyAddressOf(envelope)),
    subject: field(subject),
    contentType: field(contentType),
    persistent: envelope.durable,
    priority: envelope.priority,
    deliveryCount: envelope.deliveryCount,
    expiresAt: expiry.toJSON(),
    properties: valuesOf(envelope.applicationProperties()),
    annotations: valuesOf(envelope.annotations()),
    sizeBytes: bytes.length,
    ...contentOf(bytes, contentType),
  };
}

function contentOf(bytes: Buffer, contentType = ""): BodyView & Pick<MessageView, "malformed"> {
  try {
    return bodyOf(decodeMessage(bytes).body, contentType);
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error;
    return { ...asBytes(bytes), malformed: error.message };
  }
}

function bodyOf(body: Body | undefined, contentType: string): BodyView {
  const value = body?.kind === "data" ? body.bytes : (body?.value ?? "");
  if (value instanceof Uint8Array) return TEXT_TYPE.test(contentType) && isUtf8(value) ? asText(value) : asBytes(value);
  return asText(Buffer.from(typeof value === "string" ? value : JSON.stringify(asJson(value))));
}

function asText(bytes: Uint8Array): BodyView {
  // The decoder holds back a character that the cut has split.
  return { body: new StringDecoder().write(startOf(bytes)), bodyTruncated: bytes.length > MAX_SHOWN_BYTES };
}

function asBytes(bytes: Uint8Array): BodyView {
  return { bodyBase64: startOf(bytes).toString("base64"), bodyTruncated: bytes.length > MAX_SHOWN_BYTES };
}

function startOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.subarray(0, MAX_SHOWN_BYTES));
}

function valuesOf(values: NamedValues): Record<string, unknown> {
  const shown: [string, unknown][] = [];
  let characters = 0;
  for (const [name, value] of values) {
    const plain = asJson(value);
    const text = typeof plain === "string" ? plain : JSON.stringify(plain);
    shown.push([cut(name), text.length > MAX_SHOWN_BYTES ? cut(text) : plain]);
    characters += cut(name).length + cut(text).length;
    if (shown.length === MAX_SHOWN_VALUES || characters >= MAX_SHOWN_CHARACTERS) break;
  }
  return Object.fromEntries(shown);
}

function field(text: string | undefined): string | null {
  return text === undefined ? null : cut(text);
}

function cut(text: string): string {
  return text.length > MAX_SHOWN_BYTES ? `${text.slice(0, MAX_SHOWN_BYTES)}…` : text;
}

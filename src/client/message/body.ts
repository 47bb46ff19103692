import type { Body } from "../../amqp/message/message.ts";
import { wrong } from "../arguments.ts";
import { toPlain } from "./values.ts";

const JSON_TYPE = /^application\/([\w.-]+\+)?json\s*(;|$)/i;
const TEXT_TYPE = /^(text\/|application\/([\w.-]+\+)?xml\s*(;|$))/i;

/** A string is a JMS TextMessage, bytes are a BytesMessage, and anything else is JSON text. */
export function encodeBody(value: unknown, contentType: string | undefined): { body?: Body; contentType?: string } {
  if (value === undefined) return { contentType };
  if (typeof value === "string") return { body: { kind: "value", value }, contentType };
  if (value instanceof ArrayBuffer) return encodeBody(new Uint8Array(value), contentType);
  if (ArrayBuffer.isView(value)) {
    // A copy, because the message may wait, or be sent again, after the caller has reused its buffer.
    const bytes = Buffer.from(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
    return { body: { kind: "data", bytes }, contentType: contentType ?? "application/octet-stream" };
  }
  const json: string | undefined = JSON.stringify(value);
  if (json === undefined) throw wrong("a body", "text, bytes or a value that JSON can hold", value);
  return { body: { kind: "value", value: json }, contentType: contentType ?? "application/json" };
}

export function decodeBody(wire: Body | undefined, contentType = ""): { body: unknown; rawBody?: string | Uint8Array } {
  const rawBody = wire?.kind === "data" ? wire.bytes : (wire?.value ?? undefined);
  if (rawBody === undefined) return { body: undefined };
  if (typeof rawBody !== "string" && !(rawBody instanceof Uint8Array)) return { body: toPlain(rawBody) };
  const isJson = JSON_TYPE.test(contentType);
  if (!isJson && !TEXT_TYPE.test(contentType)) return { body: rawBody, rawBody };
  const text = typeof rawBody === "string" ? rawBody : new TextDecoder().decode(rawBody);
  return { body: isJson ? jsonOrText(text) : text, rawBody };
}

/** Text that is not the JSON it claims to be still reaches the application, as text. */
export function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

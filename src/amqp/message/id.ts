import { type AmqpValue, Typed } from "../codec/values.ts";

// A message id or correlation id is a string, uuid, ulong or binary on the wire. Homeward handles each as the text
// that JMS shows for a correlation id (AMQP JMS Mapping §3.2.1.1), which maps back to one wire value.

const TAGGED = /^ID:AMQP_(UUID|ULONG|BINARY|STRING|NO_PREFIX):(.*)$/s;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** The text of a wire id, or undefined for a type that no id may have. */
export function idToText(id: AmqpValue): string | undefined {
  if (typeof id === "string") return id.startsWith("ID:AMQP_") && TAGGED.test(id) ? `ID:AMQP_STRING:${id}` : id;
  if (id instanceof Uint8Array) return `ID:AMQP_BINARY:${Buffer.from(id).toString("hex").toUpperCase()}`;
  if (id instanceof Typed && id.type === "uuid") return `ID:AMQP_UUID:${String(id.value).toLowerCase()}`;
  if (id instanceof Typed && id.type === "ulong") return `ID:AMQP_ULONG:${id.value}`;
  return undefined;
}

/** The wire id that a text stands for. A tag that is followed by no valid value is plain text. */
export function idFromText(text: string): AmqpValue {
  const tagged = text.startsWith("ID:AMQP_") ? TAGGED.exec(text) : null;
  if (tagged === null) return text;
  const [, tag, value = ""] = tagged;
  switch (tag) {
    case "UUID":
      return UUID.test(value) ? new Typed("uuid", value) : text;
    case "ULONG":
      return /^\d{1,20}$/.test(value) && BigInt(value) < 2n ** 64n ? new Typed("ulong", BigInt(value)) : text;
    case "BINARY":
      return value.length % 2 === 0 && /^[0-9a-f]*$/i.test(value) ? Buffer.from(value, "hex") : text;
    default:
      return value;
  }
}

/** One spelling for all the texts that stand for the same wire id. */
export function canonicalId(text: string): string {
  return idToText(idFromText(text)) ?? text;
}

/** A JMSMessageID always starts with `ID:`, so JMS tags a string that does not. */
export function asJmsMessageId(text: string): string {
  return text.startsWith("ID:") ? text : `ID:AMQP_NO_PREFIX:${text}`;
}

import { isUtf8 } from "node:buffer";
import type { AmqpMessage, Body } from "../../amqp/message/message.ts";
import { HttpError } from "../failures.ts";
import { asJson } from "./json-values.ts";

const BYTES_TYPE = "application/octet-stream";
/** The form type is among them because it is what `curl -d` says of any text. */
const TEXT_TYPE = /^(text\/|application\/(([\w.-]+\+)?(json|xml)|x-www-form-urlencoded)\s*(;|$))/i;
const OTHER_CHARSET = /;\s*charset=(?!"?(utf-8|us-ascii)\b)[^;]*/i;
/** One type and its parameters. Of several, a browser would believe the last. */
const ONE_TYPE = /^[\w.+-]+\/[\w.+-]+( *; *[\w.+-]+=([\w.+-]+|"[\w.+/:=@ -]*"))*$/;
const MAX_TYPE_LENGTH = 256;
/** What a browser only ever shows. */
const INERT_TYPE = /^(text\/plain|application\/([\w.-]+\+)?json) *(;|$)/i;

/** Text is a JMS TextMessage, unless it is not UTF-8: its bytes would then change. */
export function contentOfRequest(
  bytes: Buffer | undefined,
  contentType: string | undefined,
): { body?: Body; contentType?: string } {
  if (contentType === undefined) return bytes?.length ? { body: { kind: "data", bytes }, contentType: BYTES_TYPE } : {};
  if (/[^ -~\t]/.test(contentType)) throw new HttpError(400, "the Content-Type is not ASCII");
  const given = bytes ?? Buffer.alloc(0);
  const isText = TEXT_TYPE.test(contentType) && !OTHER_CHARSET.test(contentType) && isUtf8(given);
  return { body: isText ? { kind: "value", value: given.toString() } : { kind: "data", bytes: given }, contentType };
}

/** A responder chooses the bytes and their type, and they are served from the console's origin. */
export function contentOfReply({ body, properties }: AmqpMessage): { bytes: Buffer; headers: Record<string, string> } {
  const claimed = properties?.contentType;
  const isSound = claimed !== undefined && claimed.length <= MAX_TYPE_LENGTH && ONE_TYPE.test(claimed);
  const [bytes, type] = typed(body, isSound ? claimed : undefined);
  const headers = {
    "content-type": type,
    "content-security-policy": "sandbox; default-src 'none'",
    "content-disposition": INERT_TYPE.test(type) ? "inline" : "attachment",
  };
  return { bytes, headers };
}

function typed(body: Body | undefined, type: string | undefined): [bytes: Buffer, type: string] {
  const value = body?.kind === "data" ? body.bytes : (body?.value ?? "");
  if (value instanceof Uint8Array)
    return [Buffer.from(value.buffer, value.byteOffset, value.length), type ?? BYTES_TYPE];
  if (typeof value !== "string") return [Buffer.from(JSON.stringify(asJson(value))), "application/json"];
  return [Buffer.from(value), type?.replace(OTHER_CHARSET, "; charset=utf-8") ?? "text/plain; charset=utf-8"];
}

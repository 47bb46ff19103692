import { unescape as percentDecode } from "node:querystring";
import type { Credentials } from "../../amqp/connection/handshake.ts";
import type { ConnectOptions } from "../types.ts";

export interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly credentials: Credentials | undefined;
  /** Without the credentials, so that it can be shown. */
  readonly url: string;
}

export const DEFAULT_URL = "amqp://127.0.0.1:5672";

/** Takes URLs as a list or joined by commas. The scheme and the port may be left out. */
export function parseEndpoints(urls: string | readonly string[], options: ConnectOptions): Endpoint[] {
  const texts = typeof urls === "string" ? urls.split(/,\s*(?=\w+:\/\/|[^@]*$)/) : urls;
  if (texts.length === 0) throw new TypeError("connect needs at least one URL");
  return texts.map((text) => parseEndpoint(text.trim(), options));
}

function parseEndpoint(text: string, options: ConnectOptions): Endpoint {
  const withScheme = text.includes("://") ? text : `amqp://${text}`;
  const url = URL.canParse(withScheme) ? new URL(withScheme) : undefined;
  if (url?.protocol !== "amqp:" || url.hostname === "") {
    throw new TypeError(`"${text.replace(/^(\w+:\/\/)?.*@/s, "$1")}" is not a broker's URL, such as ${DEFAULT_URL}`);
  }
  const port = Number(url.port || 5672);
  const { user = percentDecode(url.username), password = percentDecode(url.password) } = options;
  return {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port,
    credentials: user === "" ? undefined : { user, password },
    url: `${url.protocol}//${url.hostname}:${port}`,
  };
}

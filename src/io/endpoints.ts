import { unescape as percentDecode } from "node:querystring";
import type { ConnectionOptions } from "node:tls";
import type { Credentials } from "../amqp/connection/handshake.ts";

type TlsOptions = Pick<ConnectionOptions, "ca" | "cert" | "key" | "passphrase" | "servername" | "rejectUnauthorized">;

export interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly webSocket: boolean;
  /** Undefined for a connection without encryption. */
  readonly tls: TlsOptions | undefined;
  readonly credentials: Credentials | undefined;
  /** Without the credentials, so that it can be shown. */
  readonly url: string;
}

export interface EndpointOptions {
  readonly user?: string | undefined;
  readonly password?: string | undefined;
  readonly tls?: TlsOptions | undefined;
}

export const DEFAULT_URL = "amqp://127.0.0.1:5672";

const WS = { webSocket: true, encrypted: false, defaultPort: 80 };
const WSS = { webSocket: true, encrypted: true, defaultPort: 443 };
const SCHEMES = new Map([
  ["amqp:", { webSocket: false, encrypted: false, defaultPort: 5672 }],
  ["amqps:", { webSocket: false, encrypted: true, defaultPort: 5671 }],
  ["ws:", WS],
  ["wss:", WSS],
  ["amqpws:", WS],
  ["amqpwss:", WSS],
]);

/** Takes URLs as a list or joined by commas. The scheme and the port may be left out. */
export function parseEndpoints(urls: string | readonly string[], options: EndpointOptions): Endpoint[] {
  const texts = typeof urls === "string" ? urls.split(/,\s*(?=\w+:\/\/|[^@]*$)/) : urls;
  if (texts.length === 0) throw new TypeError("connect needs at least one URL");
  return texts.map((text) => parseEndpoint(text.trim(), options));
}

export function parseEndpoint(text: string, options: EndpointOptions): Endpoint {
  const withScheme = text.includes("://") ? text : `amqp://${text}`;
  const url = URL.canParse(withScheme) ? new URL(withScheme) : undefined;
  const scheme = url && SCHEMES.get(url.protocol);
  if (!url?.hostname || scheme === undefined) {
    throw new TypeError(`"${withoutLogin(text)}" is not a broker's URL, such as ${DEFAULT_URL}`);
  }
  // The login was cut short, and its first half would be taken for the host and port.
  if ((url.pathname + url.search + url.hash).includes("@")) {
    throw new TypeError(`the login for "${withoutLogin(text)}" must have any "/", "?" or "#" percent-encoded`);
  }
  const { webSocket, encrypted, defaultPort } = scheme;
  if (options.tls && !encrypted)
    throw new TypeError(`the tls option needs an amqps:// or wss:// URL, not ${url.protocol}//`);
  const port = Number(url.port || defaultPort);
  const { user = percentDecode(url.username), password = percentDecode(url.password) } = options;
  return {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port,
    webSocket,
    tls: encrypted ? (options.tls ?? {}) : undefined,
    credentials: user === "" ? undefined : { user, password },
    url: `${url.protocol}//${url.hostname}:${port}${webSocket ? url.pathname : ""}`,
  };
}

export function withoutLogin(url: string): string {
  return url.replace(/^(\w+:\/\/)?.*@/s, "$1");
}

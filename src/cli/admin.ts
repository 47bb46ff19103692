import { unescape as percentDecode } from "node:querystring";
import { Option } from "commander";
import { parseUrl, withoutSecrets } from "../io/urls.ts";
import { loginFromEnvironment } from "./options.ts";

const TIMEOUT_MS = 10_000;
const DEFAULT_ADMIN = "http://127.0.0.1:8161";

export interface AdminFlags {
  readonly admin: string;
  readonly json?: boolean;
}

export function adminOption(): Option {
  return new Option("--admin <url>", "the broker's HTTP port").env("HOMEWARD_ADMIN").default(DEFAULT_ADMIN);
}

export async function readAdmin<Answer>(admin: string, path: string, method = "GET"): Promise<Answer> {
  const url = parseUrl(admin.trim(), DEFAULT_ADMIN, ["http:", "https:"]);
  // Behind a proxy the API may lie under a path, and need a query.
  const target = url.origin + url.pathname.replace(/\/+$/, "") + path + url.search;
  let hint = "is that the HTTP port of a running broker?";
  let refusal: string | undefined;
  try {
    const { user = percentDecode(url.username), password = percentDecode(url.password) } = loginFromEnvironment();
    const headers = user
      ? { authorization: `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` }
      : undefined;
    const response = await fetch(target, { method, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.status === 401) hint = "set HOMEWARD_USER and HOMEWARD_PASSWORD to a user with admin permission";
    else if (!response.ok) refusal = await explanationIn(response);
    if (!response.ok) throw new Error(`it answered ${response.status} ${response.statusText}`);
    return (await response.json()) as Answer;
  } catch (error) {
    if (refusal !== undefined) throw new Error(`${refusal} (${method} ${path} at ${withoutSecrets(admin)})`);
    const { message, cause } = error as Error;
    const reason = (cause instanceof Error && cause.message) || message;
    throw new Error(
      `cannot ${method === "GET" ? "read" : "change"} ${path} ${method === "GET" ? "from" : "at"} ${withoutSecrets(admin)}: ${reason}; ${hint}`,
    );
  }
}

/** The `error` of a response from Homeward, which has no other field. Undefined for any other server's response. */
async function explanationIn(response: Response): Promise<string | undefined> {
  const { error, ...rest } = Object(await response.json().catch(() => undefined));
  return typeof error === "string" && Object.keys(rest).length === 0 ? error : undefined;
}

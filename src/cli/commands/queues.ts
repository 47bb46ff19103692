import { unescape as percentDecode } from "node:querystring";
import { Command, Option } from "commander";
import { withoutLogin } from "../../client/connection/endpoints.ts";
import type { QueueSummary } from "../../engine/engine.ts";
import { loginFromEnvironment } from "../options.ts";
import { printJson, printTable, write } from "../output.ts";

const PATIENCE_MS = 10_000;

export function queuesCommand(): Command {
  return new Command("queues")
    .description("list the queues, with their depths and consumers")
    .addOption(
      new Option("--admin <url>", "the broker's HTTP port").env("HOMEWARD_ADMIN").default("http://127.0.0.1:8161"),
    )
    .option("--json", "print JSON")
    .action(listQueues);
}

async function listQueues({ admin, json }: { admin: string; json?: boolean }): Promise<void> {
  const queues = await get<QueueSummary[]>(admin, "/api/queues");
  if (json) return printJson(queues);
  if (queues.length === 0) return write("No queues yet. A queue is created when it is first used.\n");
  const rows = queues.map(({ name, engine, depth, consumers }) => [name, engine, depth, consumers]);
  return printTable([["QUEUE", "ENGINE", "DEPTH", "CONSUMERS"], ...rows]);
}

async function get<Answer>(admin: string, path: string): Promise<Answer> {
  let cure = "is that the HTTP port of a running broker?";
  try {
    const url = new URL(path, admin.includes("://") ? admin : `http://${admin}`);
    const { user = percentDecode(url.username), password = percentDecode(url.password) } = loginFromEnvironment();
    const headers = user
      ? { authorization: `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` }
      : undefined;
    const response = await fetch(url.origin + path, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status === 401) cure = "set HOMEWARD_USER and HOMEWARD_PASSWORD to a user with admin permission";
    if (response.status === 403 || response.status === 429) cure = ((await response.json()) as { error: string }).error;
    if (!response.ok) throw new Error(`it answered ${response.status} ${response.statusText}`);
    return (await response.json()) as Answer;
  } catch (error) {
    const { message, cause } = error as Error;
    const reason = (cause instanceof Error && cause.message) || message;
    throw new Error(`cannot read ${path} from ${withoutLogin(admin)}: ${reason}; ${cure}`);
  }
}

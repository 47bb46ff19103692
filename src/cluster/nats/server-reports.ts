import { get as getHttp, type IncomingMessage } from "node:http";
import { get as getHttps } from "node:https";
import { json } from "node:stream/consumers";
import { type NatsConnection, NoRespondersError } from "@nats-io/transport-node";
import { z } from "zod";
import { causeOf, reasonFor } from "./failures.ts";
import type { NatsOptions } from "./options.ts";

const TIMEOUT_MS = 2_000;
/** Every server answers it, to an account that imports it from the system account. */
const PING = "$SYS.REQ.SERVER.PING.VARZ";

const config = z.object({ sync_always: z.boolean().optional(), max_storage: z.number().optional() });
const stats = z.object({ storage: z.number() });
/** The servers that run JetStream together, any of which can be given a replica. */
const meta = z.object({ cluster_size: z.number(), replicas: z.array(z.object({ name: z.string() })).default([]) });
const report = z.object({
  server_id: z.string(),
  server_name: z.string(),
  host: z.string(),
  port: z.number(),
  version: z.string(),
  jetstream: z.object({ config: config.optional(), stats: stats.optional(), meta: meta.optional() }),
});
const jsz = z.object({
  server_id: z.string(),
  disabled: z.boolean().optional(),
  config,
  storage: z.number().default(0),
  meta_cluster: meta.optional(),
});

/** What a NATS server says of itself in its `varz`. */
export type ServerReport = z.output<typeof report>;

export interface Survey {
  readonly reports: readonly ServerReport[];
  /** Why some may be missing. */
  readonly failures: readonly string[];
}

export async function surveyOverNats(client: NatsConnection): Promise<Survey> {
  const reports: ServerReport[] = [];
  try {
    for await (const reply of await client.requestMany(PING, "", { maxWait: TIMEOUT_MS })) {
      reports.push(report.parse(reply.json<{ data: unknown }>().data));
      const storing = reports.filter(({ jetstream }) => jetstream.config);
      const size = Math.max(1, ...storing.map(({ jetstream }) => jetstream.meta?.cluster_size ?? 1));
      if (storing.length >= size && reports.some(({ server_id }) => server_id === client.info?.server_id)) break;
    }
    return { reports, failures: [] };
  } catch (error) {
    return {
      reports,
      failures: [causeOf(error, NoRespondersError) ? `the account does not import ${PING}` : reasonFor(error)],
    };
  }
}

export async function surveyMonitors({ monitors = [], tls }: NatsOptions, signal: AbortSignal): Promise<Survey> {
  const failures: string[] = [];
  const reports = await Promise.all(
    monitors.map(async (monitor) => {
      const url = new URL(monitor);
      const page = (name: string): URL => new URL(url.pathname.replace(/\/*(varz|jsz)?\/*$/, `/${name}`), url);
      try {
        // Over HTTP, a server that was asked for varz while it started never shows its JetStream settings there.
        const varz = await fetchPage(page("varz"), report, tls, signal);
        const { server_id, disabled, config, storage, meta_cluster } = await fetchPage(page("jsz"), jsz, tls, signal);
        return [{ ...varz, server_id, jetstream: disabled ? {} : { config, stats: { storage }, meta: meta_cluster } }];
      } catch (error) {
        const { code, message } = error as NodeJS.ErrnoException;
        failures.push(
          `${url.origin} ${code === "ABORT_ERR" ? "does not answer" : code ? `fails with ${code}` : message}`,
        );
        return [];
      }
    }),
  );
  return { reports: reports.flat(), failures };
}

async function fetchPage<Page>(
  url: URL,
  schema: z.ZodType<Page>,
  tls: NatsOptions["tls"],
  signal: AbortSignal,
): Promise<Page> {
  signal.throwIfAborted();
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const get = url.protocol === "https:" ? getHttps : getHttp;
    const request = get(url, { ...tls, agent: false, signal: AbortSignal.timeout(TIMEOUT_MS) }, resolve);
    const abort = (): void => void request.destroy();
    signal.addEventListener("abort", abort);
    request.on("error", reject).on("close", () => signal.removeEventListener("abort", abort));
  });
  const parsed = schema.safeParse(await json(response).catch(() => undefined));
  if (parsed.success) return parsed.data;
  throw new Error(response.statusCode === 200 ? "is not a NATS monitoring port" : `answers ${response.statusCode}`);
}

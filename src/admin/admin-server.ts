import { createServer, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { SecureContextOptions } from "node:tls";
import { type FastifyReply, type FastifyRequest, fastify, type HTTPMethods } from "fastify";
import { Refusal } from "../engine/refusal.ts";
import type { Doorman } from "./doorman.ts";
import { authorize, type LogIn, type Sight } from "./login.ts";
import type { Reports } from "./reports.ts";

export interface AdminOptions {
  /** The names of this process's own engines. */
  readonly own: readonly string[];
  /** Undefined while that engine is not running here. */
  reportsOf(engine: string): Reports | undefined;
  readonly doorman: Doorman;
  readonly tls: SecureContextOptions | undefined;
  /** Undefined on a broker without users. */
  readonly logIn: LogIn | undefined;
}

const RECENT_DROPS = 100;

/** The HTTP API, on a server that is not yet listening. */
export async function createAdminServer({ own, reportsOf, doorman, tls, logIn }: AdminOptions): Promise<Server> {
  const app = fastify({ serverFactory: (handler) => (tls ? createTlsServer(tls, handler) : createServer(handler)) });

  app.addHook("onRequest", async ({ headers }, reply) => {
    const error = doorman.objectionTo(headers);
    if (error !== undefined) await reply.code(403).send({ error });
  });

  const away = (engine: string | undefined): string => `engine ${engine} is not running in this process now`;

  app.get("/healthz", (_, reply) => {
    const [reason] = own.flatMap((engine) =>
      reportsOf(engine) ? (reportsOf(engine)?.failure?.message ?? []) : away(engine),
    );
    return reason === undefined ? { status: "ok" } : reply.code(503).send({ status: "failing", reason });
  });

  type Answer = (reports: Reports, sees: Sight, request: FastifyRequest, reply: FastifyReply) => Promise<unknown>;
  const api = (url: string, answer: Answer, method: HTTPMethods = "GET"): void => {
    const handler = async (request: FastifyRequest, reply: FastifyReply): Promise<unknown> => {
      const sees = await authorize(logIn, request, reply);
      if (sees === undefined) return reply;
      const reports = reportsOf(own[0] as string);
      return reports ? answer(reports, sees, request, reply) : reply.code(503).send({ error: away(own[0]) });
    };
    app.route({ method, url, handler });
  };

  api("/api/queues", async (reports, sees) =>
    (await reports.queues())
      .filter(({ name }) => sees(name))
      .sort((a, b) => ((a.name === b.name ? a.engine < b.engine : a.name < b.name) ? -1 : 1)),
  );

  api("/api/status", async (reports, sees) =>
    (await reports.statuses()).map((status) => ({
      ...status,
      outboxes: status.outboxes.filter(({ name }) => sees(name)),
    })),
  );

  api("/api/drops", async (reports, sees) =>
    (await reports.drops()).map(({ recent, ...rest }) => ({
      ...rest,
      recent: recent
        .filter(({ address }) => sees(address))
        .slice(0, RECENT_DROPS)
        .map(({ atMs, engine: _, ...drop }) => ({ time: new Date(atMs).toISOString(), ...drop })),
    })),
  );

  api("/api/trace/:id", (reports, sees, { params }) => reports.tracer.trace((params as { id: string }).id, sees));

  api("/api/services", async (reports, sees) => (await reports.services()).filter(({ name }) => sees(name)));

  api("/api/requests", async (reports, sees) =>
    (await reports.recentRequests()).filter(({ address }) => sees(address)),
  );

  api("/api/applications", (reports) => reports.applications());

  for (const [method, draining] of [
    ["GET", undefined],
    ["POST", true],
    ["DELETE", false],
  ] as const) {
    const answer: Answer = async (reports, sees, { params }, reply) => {
      if (!sees(">")) return reply.code(403).send({ error: 'draining takes the admin permission for ">"' });
      const progress = await reports.drain((params as { engine: string }).engine, draining);
      if (!(progress instanceof Refusal)) return progress;
      return reply.code(progress.reason === "in-use" ? 409 : 404).send({ error: progress.detail });
    };
    api("/api/engines/:engine/drain", answer, method);
  }

  await app.ready();
  return app.server;
}

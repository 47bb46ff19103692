import { createServer, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { SecureContextOptions } from "node:tls";
import { fastify } from "fastify";
import type { Engine } from "../engine/engine.ts";
import type { Peers } from "../peers/peers.ts";
import type { Doorman } from "./doorman.ts";
import { authorize, type LogIn, type Sight } from "./login.ts";

export interface AdminOptions {
  readonly engines: readonly Engine[];
  /** One for each engine. */
  readonly peers: readonly Peers[];
  readonly doorman: Doorman;
  readonly tls: SecureContextOptions | undefined;
  /** Undefined on a broker without users. */
  readonly logIn: LogIn | undefined;
}

const RECENT_DROPS = 100;

/** The HTTP API, on a server that is not yet listening. */
export async function createAdminServer({ engines, peers, doorman, tls, logIn }: AdminOptions): Promise<Server> {
  const app = fastify({ serverFactory: (handler) => (tls ? createTlsServer(tls, handler) : createServer(handler)) });

  app.addHook("onRequest", async ({ headers }, reply) => {
    const error = doorman.objectionTo(headers);
    if (error !== undefined) await reply.code(403).send({ error });
  });

  app.get("/healthz", (_, reply) => {
    const failure = engines.find((engine) => engine.storeFailure)?.storeFailure;
    return failure ? reply.code(503).send({ status: "failing", reason: failure.message }) : { status: "ok" };
  });

  const api = (path: string, answer: (sees: Sight) => unknown): void => {
    app.get(path, async (request, reply) => {
      const sees = await authorize(logIn, request, reply);
      return sees ? answer(sees) : reply;
    });
  };

  api("/api/queues", (sees) =>
    engines
      .flatMap((engine) => engine.summarizeQueues())
      .filter(({ name }) => sees(name))
      .sort((a, b) => (a.name < b.name ? -1 : 1)),
  );

  api("/api/status", (sees) =>
    peers
      .map((ofEngine) => ofEngine.status())
      .map((status) => ({ ...status, outboxes: status.outboxes.filter(({ name }) => sees(name)) })),
  );

  api("/api/drops", (sees) =>
    engines.map(({ settings, drops }) => ({
      engine: settings.name,
      counts: drops.counts,
      recent: drops
        .newestFirst()
        .filter(({ address }) => sees(address))
        .slice(0, RECENT_DROPS)
        .map(({ atMs, engine: _, ...drop }) => ({ time: new Date(atMs).toISOString(), ...drop })),
    })),
  );

  await app.ready();
  return app.server;
}

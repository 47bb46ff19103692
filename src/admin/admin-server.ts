import { once } from "node:events";
import type { Server } from "node:http";
import { fastify } from "fastify";
import type { Engine } from "../engine/engine.ts";
import { isLoopback } from "./hosts.ts";

export interface AdminOptions {
  readonly engines: readonly Engine[];
  readonly loopbackOnly: boolean;
}

export interface AdminServer {
  /** Not yet listening. */
  readonly server: Server;
  close(): Promise<void>;
}

const RECENT_DROPS = 100;

export async function createAdminServer({ engines, loopbackOnly }: AdminOptions): Promise<AdminServer> {
  const app = fastify();

  // A web page can point its own host name at 127.0.0.1, and would then be allowed to read our answers.
  app.addHook("onRequest", async ({ hostname }, reply) => {
    if (loopbackOnly && !isLoopback(hostname))
      await reply.code(403).send({ error: "the Host header must name loopback" });
  });

  app.get("/healthz", (_, reply) => {
    const failure = engines.find((engine) => engine.storeFailure)?.storeFailure;
    return failure ? reply.code(503).send({ status: "failing", reason: failure.message }) : { status: "ok" };
  });

  app.get("/api/queues", () =>
    engines.flatMap((engine) => engine.summarizeQueues()).sort((a, b) => (a.name < b.name ? -1 : 1)),
  );

  app.get("/api/drops", () =>
    engines.map(({ settings, drops }) => ({
      engine: settings.name,
      counts: drops.counts,
      recent: drops
        .newestFirst()
        .slice(0, RECENT_DROPS)
        .map(({ atMs, engine: _, ...drop }) => ({ time: new Date(atMs).toISOString(), ...drop })),
    })),
  );

  await app.ready();
  const { server } = app;
  return {
    server,
    async close(): Promise<void> {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

import { createServer, type RequestListener, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { SecureContextOptions } from "node:tls";
import type { AppOptions } from "./app.ts";

export interface AdminOptions extends AppOptions {
  readonly tls: SecureContextOptions | undefined;
  onBug(error: unknown): void;
}

/** A server that is not yet listening. Its API is set up at the first request, which saves a quarter of the start-up. */
export function createAdminServer(options: AdminOptions): Server {
  const server = options.tls ? createTlsServer(options.tls) : createServer();
  let app: Promise<RequestListener> | undefined;
  return server.on("request", async (request, response) => {
    app ??= import("./app.ts").then(({ createApp }) => createApp(server, options));
    try {
      (await app)(request, response);
    } catch (error) {
      options.onBug(error);
      response.destroy();
    }
  });
}

import { createAdminServer } from "../../admin/admin-server.ts";
import { Doorman, isLoopback } from "../../admin/doorman.ts";
import type { LogIn } from "../../admin/login.ts";
import type { Engine } from "../../engine/engine.ts";
import { systemClock } from "../../io/system-clock.ts";
import type { Peers } from "../../peers/peers.ts";
import { Authenticator } from "../auth/authenticator.ts";
import type { Config } from "../config/index.ts";
import type { Log } from "../log.ts";
import { AmqpService } from "./amqp-service.ts";
import { loadCertificate } from "./certificate.ts";
import { Ports } from "./ports.ts";
import { serveWebSockets } from "./websocket.ts";

export interface Addresses {
  readonly urls: readonly string[];
  readonly httpUrl: string;
  readonly plainUrl: string | undefined;
}

/** Opens an engine's ports: all of them, or none. */
export async function serve(
  engine: Engine,
  peers: Peers,
  config: Config,
  log: Log,
): Promise<Addresses & { close(): Promise<void> }> {
  const { host, port, httpPort, users, idleTimeoutMs, allowedHosts, allowedOrigins } = config;
  const tls = config.tls && (await loadCertificate(config.tls));
  const plainPort = config.tls?.plainPort;
  const authenticator = users.size > 0 ? new Authenticator(users, systemClock) : undefined;
  const service = new AmqpService({ engine, peers, clock: systemClock, idleTimeoutMs, authenticator, log });
  const doorman = new Doorman({ host, hasUsers: users.size > 0, allowedHosts, allowedOrigins });
  const http = await createAdminServer({
    engines: [engine],
    peers: [peers],
    doorman,
    tls,
    logIn: authenticator && loginsOf(authenticator),
  });
  serveWebSockets(http, doorman, service);

  const ports = new Ports(log);
  const close = (): Promise<void> => {
    authenticator?.stop();
    return ports.close(() => service.close());
  };
  try {
    const url = await ports.open(service.createServer(tls), {
      scheme: tls ? "amqps" : "amqp",
      host,
      port,
      flag: "--port",
    });
    const httpUrl = await ports.open(http, {
      scheme: tls ? "https" : "http",
      host,
      port: httpPort,
      flag: "--http-port",
    });
    const plain =
      plainPort === undefined ? undefined : { scheme: "amqp", host, port: plainPort, flag: "tls.plainPort" };
    const plainUrl = plain && (await ports.open(service.createServer(undefined), plain));
    warnOfExposure(config, log);
    return { urls: [url], httpUrl, plainUrl, close };
  } catch (error) {
    await close();
    throw error;
  }
}

function loginsOf(authenticator: Authenticator): LogIn {
  return async (user, password, host) => {
    const verdict = await authenticator.authenticate({ user, password }, host);
    return verdict === "admitted" ? (authenticator.permissionsOf(user) ?? "refused") : verdict;
  };
}

function warnOfExposure({ host, users, tls }: Config, log: Log): void {
  if (isLoopback(host)) return;
  if (users.size === 0) log.warn({ host }, "anyone who can reach this host can use the broker: it has no users");
  else if (tls === undefined) log.warn({ host }, "passwords cross the network unencrypted: there is no tls setting");
  else if (tls.plainPort !== undefined) log.warn({ host }, "passwords cross the network unencrypted on tls.plainPort");
}

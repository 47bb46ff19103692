import { randomUUID } from "node:crypto";
import { createAdminServer } from "../admin/admin-server.ts";
import { isLoopback } from "../admin/hosts.ts";
import { Engine } from "../engine/engine.ts";
import { systemClock } from "../io/system-clock.ts";
import type { Store } from "../store/store.ts";
import { AmqpListener } from "./amqp/listener.ts";
import { type BrokerOptions, type Config, resolveConfig } from "./config/index.ts";
import { listen } from "./listen.ts";
import { createLog } from "./log.ts";
import { VERSION } from "./version.ts";

export interface Broker extends AsyncDisposable {
  /** The AMQP URL of each engine, ready for `connect`. */
  readonly urls: readonly string[];
  readonly httpUrl: string;
  /** Closes every connection, finishes writing and frees the ports and the data folder. */
  close(): Promise<void>;
}

type Undo = () => Promise<unknown>;

/** Starts a broker in this process. The options have the shape of the configuration file. */
export async function startBroker(options: BrokerOptions = {}): Promise<Broker> {
  const config = resolveConfig(options);
  const undos: Undo[] = [];
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= undoAll(undos));
  try {
    return { ...(await start(config, undos)), close, [Symbol.asyncDispose]: close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function start(config: Config, undos: Undo[]): Promise<Pick<Broker, "urls" | "httpUrl">> {
  const { host, dataFolder, idleTimeoutMs } = config;
  const log = createLog(config.logLevel ?? "warn");

  const store = dataFolder === undefined ? undefined : await openStore(dataFolder);
  if (store) undos.push(() => store.close());

  const engine = new Engine(config.engine, {
    clock: systemClock,
    store,
    nonce: () => randomUUID().replaceAll("-", ""),
    onStoreFailure: (err) => log.error({ err }, "a commit failed, so its persistent messages were refused"),
  });
  undos.push(() => new Promise<void>((stopped) => engine.stop(stopped)));

  const amqp = new AmqpListener({ engine, clock: systemClock, idleTimeoutMs, log });
  const url = await listen(amqp.server, { scheme: "amqp", host, port: config.port, flag: "--port" });
  undos.push(() => amqp[Symbol.asyncDispose]());

  const admin = await createAdminServer({ engines: [engine], loopbackOnly: isLoopback(host) });
  const httpUrl = await listen(admin.server, { scheme: "http", host, port: config.httpPort, flag: "--http-port" });
  undos.push(() => admin.close());

  const data = dataFolder ?? "memory";
  log.info({ engine: config.engine.name, urls: [url], httpUrl, data, version: VERSION }, "ready");
  if (!isLoopback(host)) log.warn({ host }, "anyone who can reach this host can use the broker: it asks for no login");
  undos.push(async () => log.info("stopping"));
  return { urls: [url], httpUrl };
}

/** The native module is loaded only by a broker that needs it. */
async function openStore(folder: string): Promise<Store> {
  const { openLmdbStore } = await import("../store/lmdb/lmdb-store.ts");
  return openLmdbStore(folder);
}

async function undoAll(undos: readonly Undo[]): Promise<void> {
  for (const undo of undos.toReversed()) await undo();
}

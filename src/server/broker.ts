import { randomUUID } from "node:crypto";
import { Engine } from "../engine/engine.ts";
import { systemClock } from "../io/system-clock.ts";
import { Peers } from "../peers/peers.ts";
import type { Store } from "../store/store.ts";
import { type BrokerOptions, type Config, resolveConfig } from "./config/index.ts";
import { createLog } from "./log.ts";
import { peerSettingsOf } from "./network/peer-settings.ts";
import { type Addresses, serve } from "./network/serve.ts";
import { VERSION } from "./version.ts";

export interface Broker extends AsyncDisposable {
  /** The AMQP URL of each engine, ready for `connect`. */
  readonly urls: readonly string[];
  /** The HTTP API, and AMQP over WebSocket. */
  readonly httpUrl: string;
  /** With `tls.plainPort`, the URL of that port. */
  readonly plainUrl: string | undefined;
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

async function start(config: Config, undos: Undo[]): Promise<Addresses> {
  const { dataFolder } = config;
  const log = createLog(config.logLevel ?? "warn");
  const peerSettings = await peerSettingsOf(config);

  const store = dataFolder === undefined ? undefined : await openStore(dataFolder);
  if (store) undos.push(() => store.close());

  const engine = new Engine(config.engine, {
    clock: systemClock,
    store,
    nonce: () => randomUUID().replaceAll("-", ""),
    onStoreFailure: (err) => log.error({ err }, "a commit failed, so its persistent messages were refused"),
  });
  undos.push(() => new Promise<void>((stopped) => engine.stop(stopped)));

  const peers = new Peers(engine, peerSettings, log);
  undos.push(async () => peers.stop());

  const { close, ...addresses } = await serve(engine, peers, config, log);
  undos.push(close, async () => log.info("stopping"));
  log.info({ engine: config.engine.name, ...addresses, data: dataFolder ?? "memory", version: VERSION }, "ready");
  peers.start();
  return addresses;
}

/** The native module is loaded only by a broker that needs it. */
async function openStore(folder: string): Promise<Store> {
  const { openLmdbStore } = await import("../store/lmdb/lmdb-store.ts");
  return openLmdbStore(folder);
}

async function undoAll(undos: readonly Undo[]): Promise<void> {
  for (const undo of undos.toReversed()) await undo();
}

import { setMaxListeners } from "node:events";
import { jetstreamManager } from "@nats-io/jetstream";
import type { PeerLog } from "../../peers/index.ts";
import type { Store } from "../../store/store.ts";
import { ClusterError } from "../cluster-error.ts";
import type { ClusterKv } from "../kv/cluster-kv.ts";
import type { Claim } from "../membership/held-lease.ts";
import type { RemovedStores } from "../removal/removal-cleanup.ts";
import { openKv } from "./bucket-kv.ts";
import { openConnection, REQUEST_TIMEOUT_MS } from "./connection.ts";
import { FsyncCheck } from "./fsync-check.ts";
import type { NatsOptions } from "./options.ts";
import { type Survey, surveyMonitors, surveyOverNats } from "./server-reports.ts";
import { SpaceMonitor } from "./space/space-monitor.ts";
import { Stores } from "./stores.ts";
import { StreamProvisioner } from "./stream-provisioner.ts";

export type { NatsOptions };

const SILENT: PeerLog = { info(): void {}, warn(): void {}, error(): void {} };

/** What a cluster keeps in NATS. */
export interface Nats extends RemovedStores {
  readonly kv: ClusterKv;
  readonly replicas: number;
  /** Why nothing may be stored now, if that is known. */
  readonly outage: string | undefined;
  /** False while the client is reconnecting. */
  readonly connected: boolean;
  readonly reconnections: number;
  /** Takes an engine's store from whoever holds it, while the claim is good, or creates it. Fails with a `ClusterError`. */
  openStore(engine: string, onFenced: () => void, claim?: Claim): Promise<Store>;
  /** Call when a write on another connection has failed, with JetStream's error code, since NATS may be full. */
  onRefusedWrite(code: number | undefined): void;
  /** Closes the stores too. It waits for nothing from NATS. */
  close(): Promise<void>;
}

/** Fails with a `ClusterError`. Once connected, it reconnects for ever. */
export async function connectNats(options: NatsOptions): Promise<Nats> {
  const { cluster, startEmpty = false, cache = {}, log = SILENT } = options;
  if (!/^[\w-]+$/.test(cluster)) {
    throw new ClusterError(`${JSON.stringify(cluster)} cannot name a cluster; use letters, digits, - and _.`);
  }
  const connection = await openConnection(options);
  const closing = new AbortController();
  const { signal } = closing;
  // One listener for each store.
  setMaxListeners(0, signal);
  const close = (): Promise<void> => {
    closing.abort();
    return connection.close();
  };

  try {
    const manager = await jetstreamManager(connection.client, { timeout: REQUEST_TIMEOUT_MS, checkAPI: false });
    const streams = new StreamProvisioner(manager, connection.info, options.replicas, signal, log);
    const survey = (): Promise<Survey> =>
      options.monitors ? surveyMonitors(options, signal) : surveyOverNats(connection.client);
    const { replicas } = streams;
    const spaceMonitor = new SpaceMonitor({ cluster, replicas, connection, manager, survey, log, signal });
    const stores = new Stores({ cluster, connection, manager, streams, spaceMonitor, startEmpty, cache, log, signal });
    const kv = await openKv(connection, manager, streams, spaceMonitor, cluster, startEmpty);
    const syncCheck = options.allowsUnsynced ? undefined : new FsyncCheck(connection, kv, survey, signal);
    await syncCheck?.start((reason) => log.error({ reason }, "NATS is refused"));
    await spaceMonitor.start();
    return {
      kv,
      replicas,
      get outage(): string | undefined {
        return connection.connected ? syncCheck?.problem : (connection.refusal ?? "NATS cannot be reached");
      },
      get connected(): boolean {
        return connection.connected;
      },
      get reconnections(): number {
        return connection.connectionCount;
      },
      openStore: (...given) => stores.open(...given),
      onRefusedWrite: (code) => spaceMonitor.onRefusedWrite(code),
      deleteStore: (engine) => stores.delete(engine),
      forgetStore: (engine) => stores.forget(engine),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

import { setMaxListeners } from "node:events";
import { DiscardPolicy, jetstreamManager } from "@nats-io/jetstream";
import { UnusableLogError } from "../../store/jetstream/log.ts";
import { openLogStore } from "../../store/jetstream/log-store.ts";
import { StreamLog } from "../../store/jetstream/stream-log.ts";
import type { Store } from "../../store/store.ts";
import { ClusterError } from "../cluster-error.ts";
import type { ClusterDirectory } from "../directory.ts";
import type { Claim } from "../tenure.ts";
import { openDirectory } from "./bucket-directory.ts";
import { openConnection, REQUEST_TIMEOUT_MS } from "./connection.ts";
import { reasonFor } from "./failures.ts";
import { streamOf } from "./names.ts";
import type { NatsOptions } from "./options.ts";
import { Streams } from "./streams.ts";

export type { NatsOptions };

/** What a cluster keeps in NATS. */
export interface Nats {
  readonly directory: ClusterDirectory;
  readonly replicas: number;
  /** Whether the servers are of a version that is known to lose acknowledged writes. */
  readonly isUnsafe: boolean;
  /** False while the client is reconnecting. */
  readonly connected: boolean;
  /** Takes an engine's store from whoever holds it, while the claim is good, or creates it. Fails with a `ClusterError`. */
  openStore(engine: string, onFenced: () => void, claim?: Claim): Promise<Store>;
  /** Closes the stores too. It waits for nothing from NATS. */
  close(): Promise<void>;
}

/** Fails with a `ClusterError`. Once connected, it reconnects for ever. */
export async function connectNats(options: NatsOptions): Promise<Nats> {
  const { cluster } = options;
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
    const streams = new Streams(manager, connection.info, options.replicas, signal);
    return {
      directory: await openDirectory(connection, manager, streams, cluster),
      replicas: streams.replicas,
      isUnsafe: connection.isOldCluster,
      get connected(): boolean {
        return connection.connected;
      },
      async openStore(engine: string, onFenced: () => void, claim?: Claim): Promise<Store> {
        const { name, subject } = streamOf(cluster, engine);
        const description = `The store of engine ${engine} in the Homeward cluster ${cluster}`;
        try {
          // Should someone give the stream a limit, NATS then holds up new records instead of dropping old ones.
          const config = await streams.ensure({ name, description, subjects: [subject], discard: DiscardPolicy.New });
          const server = { maxPayloadBytes: connection.info.max_payload, isPurgeSafe: !connection.isOldCluster };
          const log = new StreamLog(manager, config, subject, server);
          return await openLogStore(log, onFenced, { signal, checkRight: () => checkClaim(claim) });
        } catch (cause) {
          throw cannotOpen(engine, cause, signal.aborted);
        }
      },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** A lease that has lapsed may be renewed, so the opening tries again. */
function checkClaim(claim: Claim | undefined): void {
  if (claim?.isEnding) throw new UnusableLogError("was not opened, because this process no longer hosts that engine");
  const lapse = claim?.lapse;
  if (lapse) throw lapse;
}

function cannotOpen(engine: string, cause: unknown, isClosed: boolean): ClusterError {
  if (cause instanceof ClusterError) return cause;
  const store = `The store of engine ${engine}`;
  if (isClosed) return new ClusterError(`${store} was not opened, because the connection to NATS was closed.`);
  if (cause instanceof UnusableLogError) return new ClusterError(`${store} ${cause.message}.`, { cause });
  return new ClusterError(`${store} cannot be opened (${reasonFor(cause)}); check the NATS servers.`, { cause });
}

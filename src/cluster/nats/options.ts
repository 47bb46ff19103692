import type { PeerLog } from "../../peers/index.ts";
import type { CacheOptions } from "../../store/jetstream/log-state.ts";

export interface NatsOptions {
  /** The Homeward cluster's name: letters, digits, - and _. */
  readonly cluster: string;
  /** `nats://`, `tls://` or a bare `host:port`. A URL may hold `user:password@` or `token@`, percent-encoded. */
  readonly servers: readonly string[];
  /** By default 3 if the server is part of a NATS cluster, else 1. An existing stream keeps more only by default. */
  readonly replicas: number | undefined;
  /** Whether to go on without a stream, or the end of one, that NATS has lost. */
  readonly startEmpty?: boolean | undefined;
  /** Where the stores keep their caches, and how much each holds in memory before it writes there. */
  readonly cache?: Partial<CacheOptions> | undefined;
  readonly log?: PeerLog | undefined;
  /** The servers' monitoring URLs. Without them, the servers are asked through NATS whether they sync each write. */
  readonly monitors?: readonly string[] | undefined;
  readonly allowsUnsynced?: boolean | undefined;
  /** Whether a server beyond loopback may be used without TLS. */
  readonly allowsPlaintext?: boolean | undefined;
  readonly user?: string | undefined;
  readonly password?: string | undefined;
  readonly token?: string | undefined;
  /** The contents of a `.creds` file. */
  readonly credentials?: Uint8Array | undefined;
  /** PEM text. */
  readonly tls?:
    | { readonly ca?: string | undefined; readonly cert?: string | undefined; readonly key?: string | undefined }
    | undefined;
}

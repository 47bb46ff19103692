import type { JetStreamAccountStats, StreamInfo } from "@nats-io/jetstream";
import type { Limit } from "../../../store/stream-space.ts";
import type { ServerReport } from "../server-reports.ts";

/** Servers tell each other what an account has stored only every 1.5 s. */
export const ACCOUNT_LAG_MS = 2000;

export interface ServerLimit extends Limit {
  /** Undefined for a limit that may be any server's. */
  readonly server: string | undefined;
}

/** Sizes are for one replica. `limitBytes` is Infinity if there is no limit. */
export interface AccountUse {
  readonly limitBytes: number;
  readonly usedBytes: number;
  /** Whether one more stream leaves plenty for engines that join later. */
  readonly hasSpareStreams: boolean;
}

export function accountUseOf(account: JetStreamAccountStats, replicas: number): AccountUse {
  const tier = account.tiers?.[`R${replicas}` as "R1" | "R3"];
  const { limits, storage, streams } = tier ?? account;
  // Usage counts every replica. So does an account's limit, but not a tier's.
  const limitBytes = limits.max_storage > 0 ? limits.max_storage / (tier ? 1 : replicas) : Infinity;
  const hasSpareStreams = limits.max_streams <= 0 || streams < limits.max_streams / 2;
  return { limitBytes, usedBytes: storage / replicas, hasSpareStreams };
}

export function accountLimits({ limitBytes, usedBytes }: AccountUse, lagBytes: number): Limit[] {
  if (limitBytes === Infinity) return [];
  return [{ subject: "the account", setting: "its max_file", limitBytes, freeBytes: limitBytes - usedBytes, lagBytes }];
}

export function serverLimits(reports: readonly ServerReport[]): ServerLimit[] {
  return reports.flatMap(({ server_name: server, jetstream: { config, stats } }) => {
    if (config?.max_storage === undefined || stats === undefined) return [];
    const [limitBytes, freeBytes] = [config.max_storage, config.max_storage - stats.storage];
    return { server, subject: `server ${server}`, setting: "its max_file_store", limitBytes, freeBytes, lagBytes: 0 };
  });
}

export function streamLimits({ config, state }: StreamInfo): Limit[] {
  if (config.max_bytes <= 0) return [];
  const [limitBytes, freeBytes] = [config.max_bytes, config.max_bytes - state.bytes];
  return [{ subject: `stream ${config.name}`, setting: "its max_bytes", limitBytes, freeBytes, lagBytes: 0 }];
}

export function holdsReplica({ server }: ServerLimit, { cluster }: StreamInfo): boolean {
  if (server === undefined || !cluster?.leader) return true;
  return cluster.leader === server || (cluster.replicas ?? []).some(({ name }) => name === server);
}

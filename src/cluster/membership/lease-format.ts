import { type JsonFormat, jsonFormat } from "../../base/json-format.ts";
import { count, flag, optional, record, text } from "../../base/schema.ts";
import { quote } from "../../base/text.ts";
import { ClusterError } from "../cluster-error.ts";

/** Which process runs an engine, as stored in the KV. */
export interface LeaseRecord {
  /** A process, by an id that is new at each start. Undefined once it has released the lease. */
  readonly holder?: string | undefined;
  /** The count of renewals. A lease has expired when this is seen not to change, so no clocks are compared. */
  readonly beat: number;
  readonly epoch: number;
  readonly stores: boolean;
  /** How far its store had got at the last renewal, so that the next holder can tell if commits were lost. */
  readonly storePosition?: number | undefined;
  /** The memory that a process needs to run the engine, by what its store held at the last renewal. */
  readonly loadBytes?: number | undefined;
  /** The disk space that it needs for its cache of that store. */
  readonly cacheBytes?: number | undefined;
  readonly isStandIn: boolean;
  /** The engine's own process, which has restarted and asks the stand-in to hand the engine back. */
  readonly heir?: string | undefined;
  /** Set while the engine runs. */
  readonly url?: string | undefined;
}

const format: JsonFormat<LeaseRecord> = jsonFormat(
  record({
    "holder": optional(text),
    "beat": count,
    "epoch": count,
    "stores": flag,
    "storePosition": optional(count),
    "loadBytes": optional(count),
    "cacheBytes": optional(count),
    "isStandIn": flag,
    "heir": optional(text),
    "url": optional(text),
  }),
);

export function leaseKeyOf(engine: string): string {
  return `engine.${engine}`;
}

export function writeLease(leaseRecord: LeaseRecord): string {
  return format.encode(leaseRecord);
}

export function readLease(engine: string, json: string): LeaseRecord {
  const leaseRecord = format.decode(json);
  if (leaseRecord !== undefined) return leaseRecord;
  throw new ClusterError(`The lease of engine ${quote(engine)} in NATS is damaged; restore its bucket from a backup.`);
}

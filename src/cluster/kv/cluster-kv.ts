export interface KvEntry {
  readonly value: string;
  /** Grows with each write. */
  readonly revision: number;
}

/**
 * The compare-and-set store that a cluster's processes share, for the cluster record and the leases. Keys are any text.
 * A call that cannot be answered rejects within a few seconds, and a write that rejected may still have happened.
 */
export interface ClusterKv {
  /** Never older than a write that has finished. */
  read(key: string): Promise<KvEntry | undefined>;
  /** Writes if the key is still at `revision`, where 0 is a key that does not exist. Returns whether it wrote. */
  write(key: string, value: string, revision: number): Promise<boolean>;
  /** Deletes the key, unless it has been written since `revision`. */
  delete(key: string, revision: number): Promise<void>;
}

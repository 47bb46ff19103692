import type { JetStreamClient, JetStreamManager, StreamState } from "@nats-io/jetstream";
import { ignoreMissingStream, isConflict } from "../../store/jetstream/stream-log.ts";
import { ClusterError } from "../cluster-error.ts";
import type { ClusterKv, KvEntry } from "../kv/cluster-kv.ts";
import type { Connection } from "./connection.ts";
import { CODES, codeOf, reasonFor } from "./failures.ts";
import { bucketOf, isStoreOf, type StreamName, tokenOf } from "./names.ts";
import type { SpaceMonitor } from "./space/space-monitor.ts";
import type { StreamProvisioner } from "./stream-provisioner.ts";

export async function openKv(
  connection: Connection,
  manager: JetStreamManager,
  streams: StreamProvisioner,
  spaceMonitor: SpaceMonitor,
  cluster: string,
  startEmpty: boolean,
): Promise<ClusterKv> {
  const bucket = bucketOf(cluster);
  const wanted = {
    name: bucket.name,
    // Stored with the stream. Processes that disagreed about this text would each rewrite it.
    description: `The directory of the Homeward cluster ${cluster}`,
    subjects: [`${bucket.subject}.>`],
    max_msgs_per_subject: 1,
    allow_rollup_hdrs: true,
    deny_delete: true,
    // Any replica may answer a direct get, even one that is behind.
    allow_direct: false,
  };
  // The bucket is made before any store, so it is checked after them: another process may be making both now.
  const checkNotLost = async (): Promise<void> => {
    if (startEmpty || !(await hasStores(manager, cluster))) return;
    const state = (await manager.streams.info(bucket.name).catch(ignoreMissingStream))?.state;
    if (state && !wasEmptied(state)) return;
    throw new ClusterError(
      `NATS has the stores of cluster ${cluster}, but has lost its bucket ${bucket.name}; restore that from a backup, or start once with --start-empty to keep the messages and begin again with this process's definitions.`,
    );
  };
  if (wasEmptied((await streams.ensure(wanted, checkNotLost)).state)) await checkNotLost();
  return new BucketKv(connection, manager, bucket, spaceMonitor, () => streams.ensure(wanted));
}

function wasEmptied({ messages, last_seq }: StreamState): boolean {
  return messages === 0 && last_seq > 0;
}

async function hasStores(manager: JetStreamManager, cluster: string): Promise<boolean> {
  for await (const { config } of manager.streams.list()) if (isStoreOf(cluster, config.description)) return true;
  return false;
}

export class BucketKv implements ClusterKv {
  readonly #connection: Connection;
  readonly #manager: JetStreamManager;
  readonly #publisher: JetStreamClient;
  readonly #bucket: StreamName;
  readonly #spaceMonitor: Pick<SpaceMonitor, "onRefusedWrite">;
  readonly #recreate: () => Promise<unknown>;

  constructor(
    connection: Connection,
    manager: JetStreamManager,
    bucket: StreamName,
    spaceMonitor: Pick<SpaceMonitor, "onRefusedWrite">,
    recreate: () => Promise<unknown>,
  ) {
    this.#spaceMonitor = spaceMonitor;
    this.#recreate = recreate;
    this.#connection = connection;
    this.#manager = manager;
    this.#publisher = manager.jetstream();
    this.#bucket = bucket;
  }

  read(key: string): Promise<KvEntry | undefined> {
    return this.#ask(async () => {
      const query = { last_by_subj: this.#subjectOf(key) };
      const stored = await this.#manager.streams.getMessage(this.#bucket.name, query).catch(async (error: unknown) => {
        if (codeOf(error) !== CODES.streamNotFound) throw error;
        // The running processes then write back what they know.
        await this.#recreate();
        return this.#manager.streams.getMessage(this.#bucket.name, query);
      });
      return stored ? { value: stored.string(), revision: stored.seq } : undefined;
    });
  }

  write(key: string, value: string, revision: number): Promise<boolean> {
    return this.#ask(async () => {
      try {
        await this.#publisher.publish(this.#subjectOf(key), value, { expect: { lastSubjectSequence: revision } });
        return true;
      } catch (error) {
        if (isConflict(error)) return false;
        this.#spaceMonitor.onRefusedWrite(codeOf(error));
        throw error;
      }
    });
  }

  /** A purge leaves no marker, and takes only the messages below `seq`. */
  async delete(key: string, revision: number): Promise<void> {
    const upTo = { filter: this.#subjectOf(key), seq: revision + 1 };
    await this.#ask(() => this.#manager.streams.purge(this.#bucket.name, upTo));
  }

  async #ask<Answer>(request: () => Promise<Answer>): Promise<Answer> {
    // The client would drop the request at its next attempt to connect, and let it time out.
    if (!this.#connection.connected) throw new Error("NATS is not connected");
    try {
      return await request();
    } catch (cause) {
      throw new Error(reasonFor(cause), { cause });
    }
  }

  #subjectOf(key: string): string {
    return `${this.#bucket.subject}.${tokenOf(key)}`;
  }
}

import { DiscardPolicy, type JetStreamClient, type JetStreamManager } from "@nats-io/jetstream";
import { isConflict } from "../../store/jetstream/stream-log.ts";
import type { ClusterDirectory, Listing } from "../directory.ts";
import { type Connection, REQUEST_TIMEOUT_MS } from "./connection.ts";
import { reasonFor } from "./failures.ts";
import { bucketOf, type StreamName, tokenOf } from "./names.ts";
import type { Streams } from "./streams.ts";

export async function openDirectory(
  connection: Connection,
  manager: JetStreamManager,
  streams: Streams,
  cluster: string,
): Promise<ClusterDirectory> {
  const bucket = bucketOf(cluster);
  await streams.ensure({
    name: bucket.name,
    description: `The directory of the Homeward cluster ${cluster}`,
    subjects: [`${bucket.subject}.>`],
    max_msgs_per_subject: 1,
    discard: DiscardPolicy.New,
    allow_rollup_hdrs: true,
    deny_delete: true,
    // Any replica may answer a direct get, even one that is behind.
    allow_direct: false,
  });
  return new BucketDirectory(connection, manager, bucket);
}

class BucketDirectory implements ClusterDirectory {
  readonly #connection: Connection;
  readonly #manager: JetStreamManager;
  readonly #publisher: JetStreamClient;
  readonly #bucket: StreamName;

  constructor(connection: Connection, manager: JetStreamManager, bucket: StreamName) {
    this.#connection = connection;
    this.#manager = manager;
    this.#publisher = manager.jetstream();
    this.#bucket = bucket;
  }

  read(key: string): Promise<Listing | undefined> {
    return this.#ask(async () => {
      const stored = await this.#manager.streams.getMessage(this.#bucket.name, { last_by_subj: this.#subjectOf(key) });
      return stored ? { value: stored.string(), revision: stored.seq } : undefined;
    });
  }

  /**
   * A replicated bucket on NATS 2.9 may check a key's revision only as a write arrives, so that all of several
   * concurrent writes succeed. It does check the whole bucket's sequence as it applies them, so there we expect both.
   */
  async write(key: string, value: string, revision: number): Promise<boolean> {
    if (!this.#connection.isOldCluster) return this.#put(key, value, { lastSubjectSequence: revision });
    const deadlineMs = performance.now() + REQUEST_TIMEOUT_MS;
    while (performance.now() < deadlineMs) {
      const { state } = await this.#ask(() => this.#manager.streams.info(this.#bucket.name));
      if (await this.#put(key, value, { lastSubjectSequence: revision, lastSequence: state.last_seq })) return true;
      // Otherwise it was a write to another key that came between.
      if (((await this.read(key))?.revision ?? 0) !== revision) return false;
    }
    throw new Error("NATS is too busy");
  }

  #put(key: string, value: string, expect: { lastSubjectSequence: number; lastSequence?: number }): Promise<boolean> {
    return this.#ask(async () => {
      try {
        await this.#publisher.publish(this.#subjectOf(key), value, { expect });
        return true;
      } catch (error) {
        if (isConflict(error)) return false;
        throw error;
      }
    });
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

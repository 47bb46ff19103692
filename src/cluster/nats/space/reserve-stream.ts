import { randomBytes } from "node:crypto";
import { type JetStreamManager, StorageType } from "@nats-io/jetstream";
import { ignoreMissingStream } from "../../../store/jetstream/stream-log.ts";
import { reserveStreamOf, type StreamName } from "../names.ts";

const MAX_RECORD_BYTES = 2 ** 18;

/**
 * Padding in NATS that the cluster's processes share, and delete when NATS is full. It is a stream of its own because
 * streams on full servers lose their leaders, and then NATS can still delete a stream but cannot purge one.
 */
export class ReserveStream {
  readonly #manager: JetStreamManager;
  readonly #cluster: string;
  readonly #stream: StreamName;
  readonly #replicas: number;

  constructor(manager: JetStreamManager, cluster: string, replicas: number) {
    this.#manager = manager;
    this.#cluster = cluster;
    this.#stream = reserveStreamOf(cluster);
    this.#replicas = replicas;
  }

  async sizeBytes(): Promise<number> {
    return (await this.#manager.streams.info(this.#stream.name).catch(ignoreMissingStream))?.state.bytes ?? 0;
  }

  /** Rejects if another process is filling it too. */
  async fill(sizeBytes: number, maxPayloadBytes: number): Promise<void> {
    const { name, subject } = this.#stream;
    const { streams } = this.#manager;
    const description = `Padding that the Homeward cluster ${this.#cluster} deletes when NATS is full`;
    const config = { name, description, subjects: [subject], storage: StorageType.File, num_replicas: this.#replicas };
    const { state } = (await streams.info(name).catch(ignoreMissingStream)) ?? (await streams.add(config));
    const padding = randomBytes(Math.min(MAX_RECORD_BYTES, maxPayloadBytes >> 1));
    const publisher = this.#manager.jetstream();
    for (let { bytes, last_seq: last } = state; bytes < sizeBytes; bytes += padding.length) {
      const record = padding.subarray(0, sizeBytes - bytes);
      last = (await publisher.publish(subject, record, { expect: { lastSequence: last } })).seq;
    }
  }

  async release(): Promise<void> {
    await this.#manager.streams.delete(this.#stream.name).catch(ignoreMissingStream);
  }
}

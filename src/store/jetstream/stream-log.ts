import {
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  type StreamConfig,
} from "@nats-io/jetstream";
import { type Log, LogFullError } from "./log.ts";

/** NATS counts a record's headers toward its limits. */
const NATS_HEADER_BYTES = 128;
/** Even where NATS allows more, so that a record crosses a slow network before its request times out. */
const MAX_PAYLOAD_BYTES = 2 ** 20;

/** JetStream's codes for an account that is full, a server that is, and a stream that could not store a record. */
const NO_ROOM = [10002, 10023, 10077];

/** What depends on the NATS servers. */
export interface ServerTraits {
  readonly maxPayloadBytes: number;
  /** When a clustered NATS 2.9.10 restarts, it replays a purge as one of all that the stream held at the time. */
  readonly isPurgeSafe: boolean;
}

/** A log on a JetStream stream that has one subject. */
export class StreamLog implements Log {
  readonly maxRecordBytes: number;
  readonly #manager: JetStreamManager;
  readonly #publisher: JetStreamClient;
  readonly #stream: string;
  readonly #subject: string;
  readonly #isPurgeSafe: boolean;

  constructor(manager: JetStreamManager, config: StreamConfig, subject: string, server: ServerTraits) {
    const streamLimit = config.max_msg_size > 0 ? config.max_msg_size : Infinity;
    this.maxRecordBytes = Math.min(server.maxPayloadBytes, streamLimit, MAX_PAYLOAD_BYTES) - NATS_HEADER_BYTES;
    this.#manager = manager;
    this.#publisher = manager.jetstream();
    this.#stream = config.name;
    this.#subject = subject;
    this.#isPurgeSafe = server.isPurgeSafe;
  }

  async append(record: Uint8Array, after: number): Promise<number | "conflict"> {
    try {
      return (await this.#publisher.publish(this.#subject, record, { expect: { lastSequence: after } })).seq;
    } catch (error) {
      if (isConflict(error)) return "conflict";
      if (!(error instanceof JetStreamApiError && NO_ROOM.includes(error.code))) throw error;
      throw new LogFullError(`NATS is out of space (${error.message}); give JetStream more room`, { cause: error });
    }
  }

  /**
   * The stream's leader answers. A consumer would replay faster, but NATS may place it on a server that has just
   * failed, which is when a replay is most needed.
   */
  async read(sequence: number): Promise<Buffer | undefined> {
    const data = (await this.#manager.streams.getMessage(this.#stream, { seq: sequence }))?.data;
    return data && Buffer.from(data.buffer, data.byteOffset, data.length);
  }

  async bounds(): Promise<{ first: number; last: number }> {
    const { state, cluster } = await this.#manager.streams.info(this.#stream);
    // Without a leader, a replica that is behind may answer.
    if (cluster?.name && !cluster.leader) throw new Error("the stream has no leader");
    return { first: Math.max(state.first_seq, 1), last: state.last_seq };
  }

  async purge(before: number): Promise<void> {
    // NATS 2.9 takes a purge up to 1 for a purge of everything.
    if (before <= 1) return;
    if (this.#isPurgeSafe) await this.#manager.streams.purge(this.#stream, { seq: before });
    else await this.#deleteEach(before);
  }

  /** One at a time, because a failure must not leave a gap. */
  async #deleteEach(before: number): Promise<void> {
    for (let sequence = (await this.bounds()).first; sequence < before; sequence++)
      await this.#manager.streams.deleteMessage(this.#stream, sequence, false);
  }
}

/** Whether NATS refused a write because the sequence that it expected is not the last. */
export function isConflict(error: unknown): boolean {
  if (!(error instanceof JetStreamApiError)) return false;
  const { StreamWrongLastSequence, StreamWrongLastSequenceUnknown } = JetStreamApiCodes;
  return error.code === StreamWrongLastSequence || error.code === StreamWrongLastSequenceUnknown;
}

import {
  type ApiError,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  type JetStreamOptions,
  type StreamConfig,
} from "@nats-io/jetstream";
import { type NatsConnection, NoRespondersError } from "@nats-io/transport-node";
import { type Log, LogFullError } from "./log.ts";

/** NATS counts a record's headers toward its limits. */
const NATS_HEADER_BYTES = 128;
/** Applies even where NATS allows more, so that a record crosses a slow network before its request times out. */
const MAX_PAYLOAD_BYTES = 2 ** 20;

/** JetStream's codes for an account that is full, a server that is, and a stream that could not store a record. */
const OUT_OF_SPACE_CODES = [10002, 10023, 10077];

/** In the JSON with which NATS answers a read, what comes before the record in base64. */
const DATA_FIELD = '"data":"';

/** The connection to NATS, as it is at this moment. */
export interface LiveConnection {
  readonly client: Pick<NatsConnection, "request">;
  readonly maxPayloadBytes: number;
  readonly connectionCount: number;
}

/** A log on a JetStream stream that has one subject. */
export class StreamLog implements Log {
  readonly #manager: JetStreamManager;
  readonly #publisher: JetStreamClient;
  readonly #stream: string;
  readonly #subject: string;
  readonly #connection: LiveConnection;
  #config: StreamConfig;

  constructor(manager: JetStreamManager, config: StreamConfig, subject: string, connection: LiveConnection) {
    this.#manager = manager;
    this.#publisher = manager.jetstream();
    this.#stream = config.name;
    this.#subject = subject;
    this.#connection = connection;
    this.#config = config;
  }

  get maxRecordBytes(): number {
    const streamLimit = this.#config.max_msg_size > 0 ? this.#config.max_msg_size : Infinity;
    return Math.min(this.#connection.maxPayloadBytes, streamLimit, MAX_PAYLOAD_BYTES) - NATS_HEADER_BYTES;
  }

  get connectionCount(): number {
    return this.#connection.connectionCount;
  }

  async append(record: Uint8Array, after: number): Promise<number | "conflict"> {
    try {
      return (await this.#publisher.publish(this.#subject, record, { expect: { lastSequence: after } })).seq;
    } catch (error) {
      if (isConflict(error)) return "conflict";
      // "No responders" may mean a deleted stream or an election; the bounds tell which.
      if (isNoResponders(error) && (await this.bounds()).last < after) return "conflict";
      if (!(error instanceof JetStreamApiError && OUT_OF_SPACE_CODES.includes(error.code))) throw error;
      throw new LogFullError(`NATS is out of space (${error.message}); give JetStream more room`, { cause: error });
    }
  }

  /**
   * Reads from the stream's leader. A JetStream consumer would replay faster, but NATS may place it on a server that
   * has just failed, which is when a replay is most needed.
   */
  async read(sequence: number): Promise<Buffer | undefined> {
    // The client's `getMessage` parses the whole answer and decodes base64 a byte at a time: two thirds of a replay.
    const { apiPrefix, timeout } = this.#manager.getOptions() as Required<JetStreamOptions>;
    const subject = `${apiPrefix}.STREAM.MSG.GET.${this.#stream}`;
    const { data } = await this.#connection.client.request(subject, JSON.stringify({ "seq": sequence }), { timeout });
    const json = Buffer.from(data.buffer, data.byteOffset, data.length);
    const fieldAt = json.indexOf(DATA_FIELD);
    if (fieldAt >= 0) {
      const start = fieldAt + DATA_FIELD.length;
      return Buffer.from(json.toString("latin1", start, json.indexOf('"', start)), "base64");
    }
    const { error } = JSON.parse(json.toString()) as { error?: ApiError };
    // NATS leaves the field out for an empty record.
    if (error === undefined) return Buffer.alloc(0);
    if (error.err_code === JetStreamApiCodes.NoMessageFound) return undefined;
    return ignoreMissingStream(new JetStreamApiError(error));
  }

  async bounds(): Promise<{ first: number; last: number }> {
    const info = await this.#manager.streams.info(this.#stream).catch(ignoreMissingStream);
    if (info === undefined) return { first: 1, last: 0 };
    const { state, cluster, config } = info;
    this.#config = config;
    // Without a leader, a replica that is behind may answer.
    if (cluster?.name && !cluster.leader) throw new Error("the stream has no leader");
    return { first: Math.max(state.first_seq, 1), last: state.last_seq };
  }

  async purge(before: number): Promise<void> {
    // NATS takes a purge up to 1 for a purge of everything.
    if (before > 1) await this.#manager.streams.purge(this.#stream, { seq: before });
  }
}

/** For `catch`: undefined if the stream does not exist. */
export function ignoreMissingStream(error: unknown): undefined {
  if (error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound) return undefined;
  throw error;
}

/** Whether NATS had no responder, as during an election. The NATS client reports that as "jetstream is not enabled". */
export function isNoResponders(error: unknown): boolean {
  return error instanceof Error && (error instanceof NoRespondersError || isNoResponders(error.cause));
}

/** Whether NATS refused a write because the sequence that it expected is not the last. */
export function isConflict(error: unknown): boolean {
  if (!(error instanceof JetStreamApiError)) return false;
  const { StreamWrongLastSequence, StreamWrongLastSequenceUnknown } = JetStreamApiCodes;
  return error.code === StreamWrongLastSequence || error.code === StreamWrongLastSequenceUnknown;
}

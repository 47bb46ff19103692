import type { JetStreamManager, StreamInfo } from "@nats-io/jetstream";
import type { PeerLog } from "../../../peers/index.ts";
import { floorOf, type Limit, marginOf, reserveOf, StreamSpace } from "../../../store/stream-space.ts";
import type { Connection } from "../connection.ts";
import { CODES, codeOf } from "../failures.ts";
import type { Survey } from "../server-reports.ts";
import { InferredLimit } from "./inferred-limit.ts";
import {
  ACCOUNT_LAG_MS,
  type AccountUse,
  accountLimits,
  accountUseOf,
  holdsReplica,
  type ServerLimit,
  serverLimits,
  streamLimits,
} from "./limits.ts";
import { ReserveStream } from "./reserve-stream.ts";

export interface SpaceMonitorOptions {
  readonly cluster: string;
  readonly replicas: number;
  readonly connection: Connection;
  readonly manager: JetStreamManager;
  readonly log: PeerLog;
  readonly signal: AbortSignal;
  survey(): Promise<Survey>;
}

const INTERVAL_MS = 1000;
/** How long to go without asking servers that did not report their limits. */
const SURVEY_RETRY_MS = 10_000;

/** Measures the space that is left in NATS for this process's stores, and keeps the cluster's reserve. */
export class SpaceMonitor {
  readonly #options: SpaceMonitorOptions;
  readonly #reserve: ReserveStream;
  readonly #streams = new Map<StreamSpace, StreamInfo>();
  #account: readonly Limit[] | undefined;
  #servers: readonly ServerLimit[] = [];
  #recentUse: { readonly atMs: number; readonly usedBytes: number }[] = [];
  #inferred: InferredLimit | undefined;
  #surveyAtMs = 0;
  #reserveBytes = 0;
  /** The code with which NATS has refused a write for lack of space since the last measurement. */
  #refusal: number | undefined;
  #measurement = Promise.resolve();
  #nextMeasurement: Promise<void> | undefined;
  #isStarted = false;
  #filling: Promise<void> | undefined;

  /** It measures at once, because the bucket may have no leader until the reserve has been deleted. */
  constructor(options: SpaceMonitorOptions) {
    this.#options = options;
    this.#reserve = new ReserveStream(options.manager, options.cluster, options.replicas);
    const timer = setInterval(() => void this.measure(), INTERVAL_MS).unref();
    options.signal.addEventListener("abort", () => clearInterval(timer));
    options.connection.onReconnect(() => {
      this.#inferred = undefined;
      this.#reserveBytes = 0;
      this.#surveyAtMs = 0;
    });
    void this.measure();
  }

  /** Call once NATS has been found fit. Waits until stores are protected: by the servers' limits, or else the reserve. */
  async start(): Promise<void> {
    this.#isStarted = true;
    await this.#measurement;
    if (this.#servers.length > 0) return;
    await this.measure();
    await this.#filling;
  }

  /** The space of the store on this stream, kept up to date until `forget`. */
  watch(stream: StreamInfo): StreamSpace {
    const space = new StreamSpace();
    this.#streams.set(space, stream);
    space.beginMeasuring()(this.#limitsOn(stream));
    return space;
  }

  forget(space: StreamSpace): void {
    this.#streams.delete(space);
  }

  onFailedWrite(error: unknown): void {
    this.onRefusedWrite(codeOf(error));
  }

  /** The same, by JetStream's error code. */
  onRefusedWrite(code: number | undefined): void {
    if (code === CODES.insufficientResources || code === CODES.accountFull) this.#refusal = code;
    else if (code !== CODES.storeFailed) return;
    void this.measure();
  }

  /** Waits for a measurement that begins after this call. While NATS does not answer, the last figures stand. */
  measure(): Promise<void> {
    this.#nextMeasurement ??= this.#measurement.then(() => {
      const { connection, signal } = this.#options;
      this.#nextMeasurement = undefined;
      if (connection.connected && !signal.aborted) this.#measurement = this.#measureOnce().catch(() => {});
      return this.#measurement;
    });
    return this.#nextMeasurement;
  }

  async #measureOnce(): Promise<void> {
    const { manager, replicas } = this.#options;
    const watched = Array.from(this.#streams, ([space, stream]) => ({ space, stream, finish: space.beginMeasuring() }));
    const [account, reported, reserveBytes, streams] = await Promise.all([
      manager.getAccountInfo(),
      this.#surveyServers(),
      this.#reserve.sizeBytes().catch(() => this.#reserveBytes),
      Promise.all(watched.map(({ stream }) => manager.streams.info(stream.config.name).catch(() => stream))),
    ]);
    const use = accountUseOf(account, replicas);
    const lagBytes = this.#lagOf(use);
    this.#account = accountLimits(use, lagBytes);
    this.#servers = reported.length > 0 ? reported : this.#inferServers(use, lagBytes, reserveBytes);
    this.#reserveBytes = reserveBytes;
    for (const [index, { space, finish }] of watched.entries()) {
      const stream = streams[index] as StreamInfo;
      if (this.#streams.has(space)) this.#streams.set(space, stream);
      finish(this.#limitsOn(stream));
    }
    await this.#adjustReserve([...this.#account, ...this.#servers], use);
  }

  #limitsOn(stream: StreamInfo): Limit[] {
    const servers = this.#servers.filter((limit) => holdsReplica(limit, stream));
    return [...streamLimits(stream), ...(this.#account ?? []), ...servers];
  }

  async #surveyServers(): Promise<ServerLimit[]> {
    if (performance.now() < this.#surveyAtMs) return [];
    const { reports } = await this.#options.survey();
    if (reports.length === 0 && this.#servers.every(({ server }) => server === undefined))
      this.#surveyAtMs = performance.now() + SURVEY_RETRY_MS;
    return serverLimits(reports);
  }

  /** What the other servers' replicas may have grown by, going by the growth that has been reported. */
  #lagOf({ usedBytes }: AccountUse): number {
    const atMs = performance.now();
    this.#recentUse = [...this.#recentUse.filter((use) => use.atMs > atMs - ACCOUNT_LAG_MS), { atMs, usedBytes }];
    return (usedBytes - Math.min(...this.#recentUse.map((use) => use.usedBytes))) * (this.#options.replicas - 1);
  }

  /** A server was full if it refused a write, or if another process has deleted the reserve. */
  #inferServers(use: AccountUse, lagBytes: number, reserveBytes: number): ServerLimit[] {
    const wasFull = this.#refusal === CODES.insufficientResources || (reserveBytes === 0 && this.#reserveBytes > 0);
    if (wasFull && this.#inferred?.isSettled !== false)
      this.#inferred = new InferredLimit(Math.max(reserveBytes, this.#reserveBytes));
    return this.#inferred?.limits(use.usedBytes, lagBytes) ?? [];
  }

  async #adjustReserve(limits: readonly Limit[], { hasSpareStreams }: AccountUse): Promise<void> {
    const wasRefused = this.#refusal !== undefined;
    this.#refusal = undefined;
    if (wasRefused || limits.some(({ limitBytes, freeBytes }) => freeBytes < floorOf(limitBytes))) {
      if (this.#reserveBytes > 0) await this.#release();
      return;
    }
    const sizeBytes = reserveOf(Math.min(...limits.map(({ limitBytes }) => limitBytes)));
    const missingBytes = sizeBytes - this.#reserveBytes;
    const fits = limits.every(
      ({ limitBytes, freeBytes }) => freeBytes - missingBytes > marginOf(limitBytes, "backlog"),
    );
    if (!this.#isStarted || missingBytes <= 0 || !fits || !(hasSpareStreams || this.#reserveBytes > 0)) return;
    this.#filling ??= this.#reserve
      .fill(sizeBytes, this.#options.connection.maxPayloadBytes)
      .catch((error: unknown) => this.onFailedWrite(error))
      .finally(() => {
        this.#filling = undefined;
      });
  }

  async #release(): Promise<void> {
    await this.#reserve.release();
    this.#options.log.warn({ bytes: this.#reserveBytes }, "NATS is full; deleted the reserve so that consumers go on");
    this.#reserveBytes = 0;
    void this.measure();
  }
}

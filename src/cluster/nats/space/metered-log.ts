import { type Log, LogFullError } from "../../../store/jetstream/log.ts";
import { RECORD_OVERHEAD_BYTES } from "../../../store/jetstream/log-state.ts";
import type { StreamSpace } from "../../../store/stream-space.ts";
import type { SpaceMonitor } from "./space-monitor.ts";

/** A log that counts its appends against a store's space, and has that measured again when it may have changed. */
export class MeteredLog implements Log {
  readonly #log: Log;
  readonly #space: StreamSpace;
  readonly #monitor: SpaceMonitor;

  constructor(log: Log, space: StreamSpace, monitor: SpaceMonitor) {
    this.#log = log;
    this.#space = space;
    this.#monitor = monitor;
  }

  get maxRecordBytes(): number {
    return this.#log.maxRecordBytes;
  }

  get connectionCount(): number {
    return this.#log.connectionCount;
  }

  async append(record: Uint8Array, after: number): Promise<number | "conflict"> {
    try {
      const outcome = await this.#log.append(record, after);
      this.#space.onWrite(record.length + RECORD_OVERHEAD_BYTES);
      if (this.#space.isStale) void this.#monitor.measure();
      return outcome;
    } catch (error) {
      if (error instanceof LogFullError) this.#monitor.onFailedWrite(error);
      throw error;
    }
  }

  read(sequence: number): Promise<Buffer | undefined> {
    return this.#log.read(sequence);
  }

  bounds(): ReturnType<Log["bounds"]> {
    return this.#log.bounds();
  }

  async purge(before: number): Promise<void> {
    await this.#log.purge(before);
    if (this.#space.isShort) await this.#monitor.measure();
  }
}

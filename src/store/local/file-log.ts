import { constants, existsSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import { unshared } from "../../base/retained.ts";
import { LOG_FILE, PRIVATE_MODE, syncFolder } from "../data-folder.ts";
import { explainWriteFailure } from "../disk-failure.ts";
import { LogDamage, MissingLog, throwDamage } from "../lmdb/reading/damage.ts";
import { HEADER_BYTES, headerFor } from "../log/records.ts";
import { checkEmptyLog, LABEL_BYTES, labelOf } from "./log-label.ts";
import { LENGTH_BYTES, readLog } from "./log-reader.ts";

/** The file is filled with zeros in advance, so that a synced write changes no metadata and needs no free space. */
export const LOG_BYTES = 3 * 2 ** 20;
/**
 * The share of the file that is kept for removals. If the disk is too full for a checkpoint, they are what frees room
 * for it, and a removal frees several times its own size.
 */
const RESERVE = 0.2;

/**
 * The commits since a store's last checkpoint. Each checkpoint starts a generation, which overwrites the last from the
 * start of the file. Its records carry a random nonce, which tells them from older ones and from any message's bytes.
 */
export class FileLog {
  readonly #file: FileHandle;
  #nonce: Buffer | undefined;
  #end = LABEL_BYTES;
  #size = LOG_BYTES;

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  /** Replays the generation that has this nonce. Without one the log holds nothing, and is created if need be. */
  static async open(folder: string, nonce: Buffer | undefined, replay: (commit: Buffer) => void): Promise<FileLog> {
    const path = join(folder, LOG_FILE);
    if (nonce && !existsSync(path)) throw new MissingLog();
    const log = new FileLog(await open(path, constants.O_RDWR | constants.O_CREAT | constants.O_DSYNC, PRIVATE_MODE));
    try {
      if (nonce) await log.#replay(nonce, replay);
      else await log.#preallocate();
      // A killed process may have left a record unsynced, and a later one must not outlast it.
      await log.#file.sync();
      await syncFolder(folder);
      return log;
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  /** Infinity until a generation has been started, since nothing can be appended before. */
  get usedBytes(): number {
    return this.#nonce ? this.#end - LABEL_BYTES : Infinity;
  }

  fits(commit: Buffer, mayUseReserve: boolean): boolean {
    return this.#sizeFor(commit, mayUseReserve) <= this.#size;
  }

  /** Resolves once the commit would survive a power cut. One that does not fit makes the file grow. */
  async append(commit: Buffer, mayUseReserve: boolean): Promise<void> {
    if (this.#nonce === undefined) throw new Error("the log has not been started");
    const length = Buffer.allocUnsafe(LENGTH_BYTES);
    length.writeUInt32BE(HEADER_BYTES + commit.length);
    const parts = [length, headerFor(commit, this.#nonce), commit];
    const end = this.#end + LENGTH_BYTES + HEADER_BYTES + commit.length;
    const size = Math.max(this.#size, this.#sizeFor(commit, mayUseReserve));
    if (size > this.#size) parts.push(Buffer.alloc(size - end));
    try {
      await this.#write(parts, this.#end);
    } catch (error) {
      // The record may have reached the disk all the same, and a refused message must not come back after a crash.
      await this.#write([Buffer.alloc(LENGTH_BYTES + HEADER_BYTES)], this.#end).catch(() => {});
      // A write that was cut short has taken the last of the disk, which a checkpoint may need.
      await this.#file.truncate(this.#size).catch(() => {});
      throw explainWriteFailure(error as Error);
    }
    [this.#end, this.#size] = [end, size];
  }

  /** Call before a checkpoint stores the new generation's nonce. */
  async announce(nonce: Buffer): Promise<void> {
    try {
      await this.#write([labelOf(this.#nonce, nonce)], 0);
    } catch (error) {
      throw explainWriteFailure(error as Error);
    }
  }

  /** Call once a checkpoint has stored the new generation's nonce. */
  async recycle(nonce: Buffer | undefined): Promise<void> {
    const hasGrown = this.#size > LOG_BYTES;
    [this.#nonce, this.#end, this.#size] = [nonce, LABEL_BYTES, LOG_BYTES];
    if (hasGrown) await this.#file.truncate(LOG_BYTES);
  }

  close(): Promise<void> {
    return this.#file.close();
  }

  #sizeFor(commit: Buffer, mayUseReserve: boolean): number {
    const end = this.#end + LENGTH_BYTES + HEADER_BYTES + commit.length;
    return mayUseReserve ? end : Math.ceil(end / (1 - RESERVE));
  }

  async #replay(nonce: Buffer, replay: (commit: Buffer) => void): Promise<void> {
    const bytes = await this.#file.readFile();
    if (bytes.length < LOG_BYTES) throw new LogDamage("the log has been cut short");
    [this.#nonce, this.#size] = [nonce, bytes.length];
    for (const { commit, end } of readLog(bytes, nonce, throwDamage, LABEL_BYTES)) {
      replay(unshared(commit));
      this.#end = end;
    }
    const damage = this.usedBytes === 0 && checkEmptyLog(bytes, nonce);
    if (damage) throw damage;
  }

  async #preallocate(): Promise<void> {
    const { size } = await this.#file.stat();
    if (size < LOG_BYTES) await this.#write([Buffer.alloc(LOG_BYTES - size)], size);
  }

  async #write(parts: readonly Buffer[], at: number): Promise<void> {
    const { bytesWritten } = await this.#file.writev(parts, at);
    if (bytesWritten < parts.reduce((sum, part) => sum + part.length, 0))
      throw Object.assign(new Error("a write was cut short"), { code: "ENOSPC" });
    // Only on Linux does O_DSYNC also flush the drive's cache.
    if (process.platform !== "linux") await this.#file.datasync();
  }
}

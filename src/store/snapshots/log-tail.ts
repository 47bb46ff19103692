import { closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { LOG_FILE } from "../data-folder.ts";
import { type Damage, LogDamage, MissingLog } from "../lmdb/reading/damage.ts";
import { LOG_BYTES } from "../local/file-log.ts";
import { checkEmptyLog, LABEL_BYTES } from "../local/log-label.ts";
import { LENGTH_BYTES, readLog } from "../local/log-reader.ts";
import { HEADER_BYTES } from "../log/records.ts";

/** Follows one generation of a log that a broker may be appending to. */
export class LogTail {
  readonly commits: Buffer[] = [];
  readonly damage: Damage[] = [];
  readonly #nonce: Buffer;
  readonly #file: number | undefined;
  #end = LABEL_BYTES;

  constructor(folder: string, nonce: Buffer) {
    const path = join(folder, LOG_FILE);
    this.#nonce = nonce;
    this.#file = existsSync(path) ? openSync(path, "r") : undefined;
    if (this.#file === undefined) this.damage.push(new MissingLog());
    else if (fstatSync(this.#file).size < LOG_BYTES) this.damage.push(new LogDamage("the log has been cut short"));
    for (let hasSkipped = true; hasSkipped; hasSkipped = this.#skipDamage()) this.advance();
    const damage = this.commits.length + this.damage.length === 0 && checkEmptyLog(this.#read(LOG_BYTES, 0), nonce);
    if (damage) this.damage.push(damage);
  }

  /** Reads the records that have been appended since the last call, and returns whether there were any. */
  advance(): boolean {
    const before = this.#end;
    for (;;) {
      const head = this.#read(LENGTH_BYTES + HEADER_BYTES);
      if (!head.includes(this.#nonce)) break;
      const [logged] = readLog(this.#read(LENGTH_BYTES + head.readUInt32BE()), this.#nonce, () => {});
      // A wrong length can take in a later record.
      if (logged === undefined || logged.end !== LENGTH_BYTES + HEADER_BYTES + logged.commit.length) break;
      this.commits.push(logged.commit);
      this.#end += logged.end;
    }
    return this.#end > before;
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
  }

  /** Moves to the next intact record, and returns whether there is one. */
  #skipDamage(): boolean {
    const [next] = readLog(this.#read(Infinity), this.#nonce, () => {});
    if (next === undefined) return false;
    // The record may only have been half written when it was read. It is complete by now, since a later one is.
    if (this.advance()) return true;
    const skippedBytes = next.end - next.commit.length - HEADER_BYTES - LENGTH_BYTES;
    this.damage.push(new LogDamage(`the log's record at byte ${this.#end} is not as it was written`));
    this.#end += skippedBytes;
    return skippedBytes > 0;
  }

  #read(maxBytes: number, at = this.#end): Buffer {
    if (this.#file === undefined) return Buffer.alloc(0);
    const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(maxBytes, fstatSync(this.#file).size - at)));
    return bytes.subarray(0, readSync(this.#file, bytes, 0, bytes.length, at));
  }
}

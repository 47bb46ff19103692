import { isDeepStrictEqual } from "node:util";
import { FatalDamage, type OnDamage } from "../lmdb/reading/damage.ts";
import { type Headers, readHeaders } from "../lmdb/reading/header.ts";
import { StoreFile } from "../lmdb/reading/store-file.ts";
import { LogTail } from "./log-tail.ts";
import { Snapshot } from "./snapshot.ts";

/** Keeps up with a store that a broker may be writing: its latest checkpoint, and the log that follows that. */
export class StoreFollower {
  readonly #folder: string;
  readonly #file: number;
  #headers: Headers | undefined;
  #log: LogTail | undefined;

  constructor(folder: string, file: number) {
    this.#folder = folder;
    this.#file = file;
  }

  /** Whether LMDB has committed since the last `followCheckpoint`. */
  get isBehindCheckpoint(): boolean {
    return !isDeepStrictEqual(readHeaders(this.#file), this.#headers);
  }

  /** Returns whether the log has grown since the last call. */
  followLog(): boolean {
    return this.#log?.advance() ?? false;
  }

  followCheckpoint(): void {
    if (!this.isBehindCheckpoint) return;
    this.close();
    this.#headers = readHeaders(this.#file);
    const nonce = this.#logNonceIn(this.#headers);
    this.#log = nonce && new LogTail(this.#folder, nonce);
  }

  /** The store as far as it has been followed. */
  snapshot(onDamage: OnDamage): Snapshot {
    const file = new StoreFile(this.#folder, this.#file, this.#headers ?? [undefined, undefined], onDamage);
    for (const damage of this.#log?.damage ?? []) onDamage(damage);
    return new Snapshot(this.#folder, file, this.#log?.commits ?? [], onDamage);
  }

  close(): void {
    this.#log?.close();
    this.#log = undefined;
  }

  /** What looks like damage may be a checkpoint under way. `snapshot` reports any that stays. */
  #logNonceIn(headers: Headers): Buffer | undefined {
    try {
      return new StoreFile(this.#folder, this.#file, headers, () => {}).logNonce;
    } catch (error) {
      if (error instanceof FatalDamage) return undefined;
      throw error;
    }
  }
}

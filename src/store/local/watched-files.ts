import { statSync } from "node:fs";
import { join } from "node:path";

/** Two changes that are this close may have the same time stamp. */
const STAMP_STEP_MS = 2000;

/**
 * The files that an open store relies on. Once its own file is deleted, what it writes is lost at the next start. Once a
 * lock file is, another process can write to the store unseen.
 */
export class WatchedFiles {
  readonly #folder: string;
  readonly #inodes: ReadonlyMap<string, bigint | undefined>;
  /** The folder's change time when its files were last found in place. Each commit asks, and one `stat` is cheaper than five. */
  #checkedStampMs: number | undefined;

  constructor(folder: string, names: readonly string[]) {
    this.#folder = folder;
    this.#inodes = new Map(names.map((name) => [name, this.#inodeOf(name)]));
  }

  /** The name of a file that has been deleted, moved or replaced, if any has. */
  findLost(): string | undefined {
    const stampMs = statSync(this.#folder, { throwIfNoEntry: false })?.ctimeMs ?? NaN;
    if (stampMs === this.#checkedStampMs) return undefined;
    const isSettled = Date.now() - stampMs > STAMP_STEP_MS;
    for (const [name, inode] of this.#inodes) if (this.#inodeOf(name) !== inode) return name;
    if (isSettled) this.#checkedStampMs = stampMs;
    return undefined;
  }

  #inodeOf(name: string): bigint | undefined {
    return statSync(join(this.#folder, name), { bigint: true, throwIfNoEntry: false })?.ino;
  }
}

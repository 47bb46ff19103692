import { statSync } from "node:fs";
import { basename } from "node:path";

/**
 * The files that an open store relies on. Once its own file is deleted, what it writes is lost at the next start. Once a
 * lock file is, another process can write to the store unseen.
 */
export class WatchedFiles {
  readonly #inodes: ReadonlyMap<string, bigint | undefined>;

  constructor(paths: readonly string[]) {
    this.#inodes = new Map(paths.map((path) => [path, inodeOf(path)]));
  }

  /** The name of a file that has been deleted, moved or replaced, if any has. */
  findLost(): string | undefined {
    for (const [path, inode] of this.#inodes) if (inodeOf(path) !== inode) return basename(path);
    return undefined;
  }
}

function inodeOf(path: string): bigint | undefined {
  return statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
}

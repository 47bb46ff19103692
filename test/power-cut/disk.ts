import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Event } from "./trace.ts";

const SECTOR_BYTES = 512;

/** By path, a file's bytes, or null for a folder. */
export type Image = Map<string, Buffer | null>;

/** Asked once for each unsynced sector, size and name: whether it reached the disk. */
export type Survives = () => boolean;

type FileChange = Extract<Event, { kind: "write" | "resize" }>;

class File {
  #synced: Buffer;
  #unsynced: FileChange[] = [];

  constructor(bytes = Buffer.alloc(0)) {
    this.#synced = bytes;
  }

  get isSynced() {
    return this.#unsynced.length === 0;
  }

  change(change: FileChange) {
    this.#unsynced.push(change);
  }

  sync() {
    this.#synced = this.after(() => true);
    this.#unsynced = [];
  }

  syncLastWrite() {
    const last = this.#unsynced.at(-1);
    this.#synced = changed(this.#synced, [last], () => true);
    this.#unsynced = this.#unsynced.slice(0, -1).flatMap((earlier) => notOverwritten(earlier, last));
  }

  after(survives: Survives) {
    return this.isSynced ? this.#synced : changed(this.#synced, this.#unsynced, survives);
  }
}

/** The parts of an earlier change that a synced write has not made obsolete. */
function notOverwritten(earlier: FileChange, { at, bytes }): FileChange[] {
  const end = at + bytes.length;
  if (earlier.kind === "resize") return earlier.size < end ? [] : [earlier];
  const before = { ...earlier, bytes: earlier.bytes.subarray(0, Math.max(0, at - earlier.at)) };
  const skipped = Math.max(0, end - earlier.at);
  const after = { ...earlier, at: earlier.at + skipped, bytes: earlier.bytes.subarray(skipped) };
  return [before, after].filter((part) => part.bytes.length > 0);
}

function changed(original: Buffer, changes: FileChange[], survives: Survives) {
  let file = Buffer.from(original);
  for (const change of changes) {
    if (change.kind === "resize") {
      if (survives()) file = Buffer.concat([file], change.size);
      continue;
    }
    const { at, bytes } = change;
    const end = at + bytes.length;
    let size = file.length;
    if (end > size) file = Buffer.concat([file], end);
    for (let sector = at - (at % SECTOR_BYTES); sector < end; sector += SECTOR_BYTES) {
      if (!survives()) continue;
      const [from, to] = [Math.max(at, sector), Math.min(end, sector + SECTOR_BYTES)];
      bytes.copy(file, from, from - at, to - at);
      size = Math.max(size, to);
    }
    // A file can have its new size without its new bytes.
    if (size < end && !survives()) file = file.subarray(0, size);
  }
  return file;
}

/** Paths that change together. Each gets a file, becomes a folder (null), or is deleted (undefined). */
type NameChange = [path: string, file: File | null | undefined][];

/** A disk that promises no more than POSIX does: a file's bytes need its sync, and its name needs its folder's. */
export class Disk {
  readonly #syncedNames = new Map<string, File | null>();
  #unsyncedNames: NameChange[] = [];

  constructor(image: Image) {
    for (const [path, bytes] of image) this.#syncedNames.set(path, bytes && new File(bytes));
  }

  get isSynced() {
    return this.#unsyncedNames.length === 0 && [...this.#syncedNames.values()].every((file) => file?.isSynced ?? true);
  }

  apply(event: Exclude<Event, { kind: "print" }>) {
    const { kind, path } = event;
    const file = this.#namesAfter(() => true).get(path);
    if (kind === "create") {
      if (!file) this.#unsyncedNames.push([[path, new File()]]);
    } else if (kind === "create-folder") this.#unsyncedNames.push([[path, null]]);
    else if (kind === "delete") this.#unsyncedNames.push([[path, undefined]]);
    else if (kind === "rename") {
      this.#unsyncedNames.push([
        [path, undefined],
        [event.to, file],
      ]);
    } else if (kind === "sync-write") file.syncLastWrite();
    else if (kind !== "sync") file.change(event);
    else if (file) file.sync();
    else this.#syncFolder(path);
  }

  /** What a power cut leaves now. */
  after(survives: Survives): Image {
    const names = this.#namesAfter(survives);
    const isReachable = (path: string) => path === "." || (names.has(path) && isReachable(dirname(path)));
    const reachable = [...names].filter(([path]) => isReachable(path));
    return new Map(reachable.map(([path, file]) => [path, file ? file.after(survives) : null]));
  }

  #syncFolder(folder: string) {
    const isInFolder = ([[path]]: NameChange) => dirname(path) === folder;
    for (const change of this.#unsyncedNames.filter(isInFolder)) changeNames(this.#syncedNames, change);
    this.#unsyncedNames = this.#unsyncedNames.filter((change) => !isInFolder(change));
  }

  #namesAfter(survives: Survives) {
    const names = new Map(this.#syncedNames);
    for (const change of this.#unsyncedNames) if (survives()) changeNames(names, change);
    return names;
  }
}

function changeNames(names: Map<string, File | null>, change: NameChange) {
  for (const [path, file] of change) {
    if (file === undefined) names.delete(path);
    else names.set(path, file);
  }
}

export function readImage(root: string): Image {
  const read = (path: string) => (statSync(path).isDirectory() ? null : readFileSync(path));
  return new Map(readdirSync(root, { recursive: true }).map((path: string) => [path, read(join(root, path))]));
}

export function writeImage(root: string, image: Image) {
  for (const [path, bytes] of image) {
    mkdirSync(join(root, bytes ? dirname(path) : path), { recursive: true });
    if (bytes) writeFileSync(join(root, path), bytes, { mode: 0o600 });
  }
}

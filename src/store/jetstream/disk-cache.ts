import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { KeyRange, Row, TableName, Tables, Write } from "../contents/tables.ts";
import { explainWriteFailure } from "../disk-failure.ts";
import { freeDiskBytesOf } from "../disk-space.ts";
import { type Databases, databasesIn } from "../lmdb/databases.ts";
import { openEnvironment } from "../lmdb/environment.ts";
import { pageBytesOf } from "../lmdb/free-space.ts";
import { LmdbTables } from "../lmdb/lmdb-tables.ts";
import { withChecksum } from "../lmdb/records.ts";

export const CACHE_PREFIX = "nats-cache-";
/** A small transaction needs few new pages, which a full disk may still have. */
const DELETIONS_PER_TRANSACTION = 64;

/** The message is a clause, with the folder and the cause. */
export class CacheError extends Error {
  override readonly name = "CacheError";
}

/** The cache holds what it did, and a later write may succeed. */
export class CacheWriteError extends CacheError {
  constructor(folder: string, cause: Error) {
    super(`the cache in ${folder} cannot be written: ${explainWriteFailure(cause).message}`, { cause });
  }
}

/** Only a replay can tell what the cache held. */
export class CacheReadError extends CacheError {
  constructor(folder: string, cause: Error) {
    super(`the cache in ${folder} cannot be read: ${cause.message}`, { cause });
  }
}

/**
 * Tables in an LMDB file that is never synced, since the log can rebuild them. The file is made by the first write and
 * unlinked once it is open, so no other process can find it and it goes when its process does.
 */
export class DiskCache implements Tables {
  readonly #folder: string;
  readonly #path: string;
  #file: { readonly databases: Databases; readonly tables: LmdbTables } | undefined;
  #pageBytes = { used: 0, free: 0 };
  #isClosed = false;

  constructor(folder: string) {
    this.#folder = folder;
    this.#path = join(folder, `${CACHE_PREFIX}${randomUUID()}`);
  }

  get usedBytes(): number {
    return this.#pageBytes.used;
  }

  /** The file never shrinks, so the pages that it has free count too. */
  freeBytes(): number {
    return freeDiskBytesOf(this.#folder) + this.#pageBytes.free;
  }

  get(table: TableName, key: Buffer): Buffer | undefined {
    return this.#read((tables) => tables.get(table, key));
  }

  has(table: TableName, key: Buffer): boolean {
    return this.#read((tables) => tables.has(table, key)) ?? false;
  }

  rows(table: TableName, range?: KeyRange): Iterable<Row> {
    return this.#read((tables) => tables.rows(table, range)) ?? [];
  }

  keys(table: TableName, range?: KeyRange): Iterable<Buffer> {
    return this.#read((tables) => tables.keys(table, range)) ?? [];
  }

  lastKey(table: TableName, range: KeyRange): Buffer | undefined {
    return this.#read((tables) => tables.lastKey(table, range));
  }

  /** If this fails, it has written none of the values, but may have made some of the deletions. */
  write(writes: readonly Write[]): void {
    try {
      this.#transact(writes);
    } catch {
      const deletions = writes.filter(({ value }) => value === undefined);
      // The deletions may free the room that the values need.
      for (let at = 0; at < deletions.length; at += DELETIONS_PER_TRANSACTION)
        this.#transact(deletions.slice(at, at + DELETIONS_PER_TRANSACTION));
      // LMDB reuses freed pages only after a later transaction.
      this.#transact([]);
      this.#transact(writes.filter(({ value }) => value !== undefined));
    }
  }

  close(): void {
    this.#isClosed = true;
    const closed = this.#file?.databases.root.close();
    this.#file = undefined;
    closed?.then(() => this.#unlink()).catch(() => {});
  }

  #read<Result>(read: (tables: Tables) => Result): Result | undefined {
    try {
      if (this.#isClosed) throw new Error("it is closed");
      return this.#file && read(this.#file.tables);
    } catch (cause) {
      throw new CacheReadError(this.#folder, cause as Error);
    }
  }

  #transact(writes: readonly Write[]): void {
    try {
      if (this.#isClosed) throw new Error("it is closed");
      const databases = this.#file?.databases ?? this.#open();
      databases.root.transactionSync(() => {
        // LMDB skips a transaction that changes nothing.
        databases.meta.putSync("written", "");
        for (const { table, key, value } of writes) {
          if (value === undefined) databases[table].removeSync(key);
          else databases[table].putSync(key, withChecksum(key, value));
        }
      });
      this.#pageBytes = pageBytesOf(databases);
    } catch (cause) {
      throw new CacheWriteError(this.#folder, cause as Error);
    }
  }

  #open(): Databases {
    // The folder looks empty, so a job that cleans up may have removed it.
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    try {
      const root = openEnvironment(this.#path, { noSync: true });
      try {
        const databases = databasesIn(root);
        this.#file = { databases, tables: new LmdbTables(databases) };
        return databases;
      } catch (error) {
        root.close().catch(() => {});
        throw error;
      }
    } finally {
      // Windows does not unlink an open file.
      if (process.platform !== "win32") this.#unlink();
    }
  }

  #unlink(): void {
    for (const path of [this.#path, `${this.#path}-lock`]) rmSync(path, { force: true });
  }
}

/** docs/contributing/formats.md has the keys and values of each. */
export const TABLE_NAMES = ["notes", "queues", "entries", "messages", "references", "bodies"] as const;
export type TableName = (typeof TABLE_NAMES)[number];

/** Both ends are included. */
export interface KeyRange {
  readonly start: Buffer;
  readonly end: Buffer;
}

export interface Row {
  readonly key: Buffer;
  readonly value: Buffer;
}

/** What a store held at its last checkpoint: tables that are sorted by key. The caller may keep what it reads. */
export interface Tables {
  /** Throws `DamagedMessage` if the value has changed. */
  get(table: TableName, key: Buffer): Buffer | undefined;
  has(table: TableName, key: Buffer): boolean;
  rows(table: TableName, range?: KeyRange): Iterable<Row>;
  keys(table: TableName, range?: KeyRange): Iterable<Buffer>;
  lastKey(table: TableName, range: KeyRange): Buffer | undefined;
}

/** A write without a value deletes its key. */
export interface Write {
  readonly table: TableName;
  readonly key: Buffer;
  readonly value?: Uint8Array;
}

import type { RangeOptions } from "lmdb";
import type { KeyRange, Row, TableName, Tables } from "../contents/tables.ts";
import { DamagedMessage } from "../store.ts";
import type { Databases } from "./databases.ts";
import { contentOf, isIntact } from "./records.ts";

/** MDB_PAGE_NOTFOUND and MDB_CORRUPTED. */
const DAMAGE_CODES = [-30797, -30796];

export class LmdbTables implements Tables {
  readonly #databases: Databases;

  constructor(databases: Databases) {
    this.#databases = databases;
  }

  get(table: TableName, key: Buffer): Buffer | undefined {
    let value: Buffer | undefined;
    try {
      value = this.#databases[table].getBinary(key);
    } catch (error) {
      throw DAMAGE_CODES.includes((error as { code: number }).code) ? new DamagedMessage() : error;
    }
    if (value !== undefined && !isIntact(key, value)) throw new DamagedMessage(contentOf(value));
    return value && contentOf(value);
  }

  has(table: TableName, key: Buffer): boolean {
    return this.#databases[table].doesExist(key);
  }

  rows(table: TableName, range?: KeyRange): Iterable<Row> {
    return this.#databases[table]
      .getRange(optionsFor(range))
      .map(({ key, value }) => ({ key, value: contentOf(value) }));
  }

  keys(table: TableName, range?: KeyRange): Iterable<Buffer> {
    return this.#databases[table].getKeys(optionsFor(range));
  }

  lastKey(table: TableName, { start, end }: KeyRange): Buffer | undefined {
    const [key] = this.#databases[table].getKeys({
      ...optionsFor({ start: end, end: start }),
      reverse: true,
      limit: 1,
    });
    return key;
  }
}

function optionsFor(range: KeyRange | undefined): RangeOptions {
  return range ? { ...range, inclusiveEnd: true } : {};
}

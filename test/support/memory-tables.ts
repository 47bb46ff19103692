import type { KeyRange, TableName, Tables, Write } from "../../src/store/contents/tables.ts";

/** Latin-1 keeps the order of the bytes. */
const textOf = (key: Buffer) => key.toString("latin1");

class Table {
  readonly values = new Map<string, Buffer>();
  #sorted: string[] | undefined;

  write({ key, value }: Write) {
    if (value === undefined) this.values.delete(textOf(key));
    else this.values.set(textOf(key), Buffer.from(value));
    this.#sorted = undefined;
  }

  keysIn(range: KeyRange | undefined) {
    this.#sorted ??= [...this.values.keys()].sort();
    if (range === undefined) return this.#sorted;
    const [start, end] = [textOf(range.start), textOf(range.end)];
    return this.#sorted.filter((key) => key >= start && key <= end);
  }
}

/** Stands in for LMDB. As there, what is written and what is read are copies. */
export class MemoryTables implements Tables {
  readonly #tables: Partial<Record<TableName, Table>> = {};

  write(writes: Iterable<Write>) {
    for (const write of writes) {
      this.#tables[write.table] ??= new Table();
      this.#tables[write.table].write(write);
    }
  }

  get(table: TableName, key: Buffer) {
    const value = this.#tables[table]?.values.get(textOf(key));
    return value && Buffer.from(value);
  }

  has(table: TableName, key: Buffer) {
    return this.#tables[table]?.values.has(textOf(key)) ?? false;
  }

  *rows(table: TableName, range?: KeyRange) {
    for (const key of this.keys(table, range)) yield { key, value: this.get(table, key) };
  }

  *keys(table: TableName, range?: KeyRange) {
    for (const key of this.#tables[table]?.keysIn(range) ?? []) yield Buffer.from(key, "latin1");
  }

  lastKey(table: TableName, range: KeyRange) {
    const key = this.#tables[table]?.keysIn(range).at(-1);
    return key === undefined ? undefined : Buffer.from(key, "latin1");
  }
}

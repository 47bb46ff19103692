import { type KeyRange, type Row, TABLE_NAMES, type TableName, type Tables, type Write } from "../contents/tables.ts";

/** Bytes as Latin-1 strings, which sort as the bytes do and take much less memory than buffers. */
interface Table {
  readonly keys: string[];
  readonly values: string[];
}

/** A checkpoint's tables in memory, with every body left empty. */
export class IndexTables implements Tables {
  readonly #tables = Object.fromEntries(
    TABLE_NAMES.map((name): [TableName, Table] => [name, { keys: [], values: [] }]),
  ) as Record<TableName, Table>;

  /** Each table's rows must come in the order of their keys. */
  constructor(rows: Iterable<Required<Write>>) {
    for (const { table, key, value } of rows) {
      if (table === "messages") continue;
      this.#tables[table].keys.push(key.toString("latin1"));
      this.#tables[table].values.push(table === "bodies" ? "" : Buffer.from(value).toString("latin1"));
    }
  }

  get(table: TableName, key: Buffer): Buffer | undefined {
    const [row] = this.rows(table, { start: key, end: key });
    return row?.value;
  }

  has(table: TableName, key: Buffer): boolean {
    return this.get(table, key) !== undefined;
  }

  *rows(table: TableName, range?: KeyRange): Iterable<Row> {
    const [start, end] = this.#boundsOf(table, range);
    for (let at = start; at < end; at++) yield this.#rowAt(table, at);
  }

  *keys(table: TableName, range?: KeyRange): Iterable<Buffer> {
    for (const { key } of this.rows(table, range)) yield key;
  }

  lastKey(table: TableName, range: KeyRange): Buffer | undefined {
    const [start, end] = this.#boundsOf(table, range);
    return start < end ? this.#rowAt(table, end - 1).key : undefined;
  }

  #rowAt(table: TableName, at: number): Row {
    const { keys, values } = this.#tables[table];
    return { key: Buffer.from(keys[at] as string, "latin1"), value: Buffer.from(values[at] as string, "latin1") };
  }

  #boundsOf(table: TableName, range: KeyRange | undefined): [start: number, end: number] {
    const { keys } = this.#tables[table];
    if (range === undefined) return [0, keys.length];
    return [countBelow(keys, range.start.toString("latin1")), countBelow(keys, `${range.end.toString("latin1")}\0`)];
  }
}

function countBelow(sorted: readonly string[], limit: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as string) < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

import { fstatSync } from "node:fs";
import type { Row, TableName } from "../../contents/tables.ts";
import { newerFormat } from "../../data-folder-error.ts";
import { FORMAT_VERSION } from "../../layouts.ts";
import { decodeLogNonce, FORMAT_KEY, LOG_KEY } from "../records.ts";
import { type Damage, FatalDamage, type OnDamage, UncountedLoss } from "./damage.ts";
import { FreePages } from "./free-pages.ts";
import { type Headers, latestOf, TREE_BYTES, type Tree, treeAt } from "./header.ts";
import { Pages } from "./pages.ts";
import { type IsWanted, TreeWalk } from "./tree-walk.ts";

const EMPTY_TREE: Tree = { flags: 0, depth: 0, recordCount: 0, rootPage: -1 };
const ADDED_IN_FORMAT_2: readonly string[] = ["references", "bodies"];

/**
 * An LMDB file's tables, read without the library. That trusts the file, so damage can crash it, and it creates or writes
 * a lock file even to read. Each table can be walked once.
 */
export class StoreFile {
  /** Of the log's generation that follows this checkpoint. Without one, the file holds everything. */
  readonly logNonce: Buffer | undefined;
  readonly #pages: Pages;
  readonly #onDamage: OnDamage;
  readonly #trees = new Map<string, Tree>();
  readonly #format: number = 0;

  constructor(folder: string, file: number, headers: Headers, onDamage: OnDamage) {
    if (fstatSync(file).size === 0) throw new FatalDamage("it is empty");
    this.#pages = new Pages(file, latestOf(headers, onDamage));
    this.#onDamage = onDamage;
    const main = requirePlainTree(this.#pages.header.main);
    for (const { key, value } of new TreeWalk(this.#pages, main, { onDamage: throwFatalDamage, isMain: true })) {
      if (value.length === TREE_BYTES) this.#trees.set(key.toString().replace(/\0$/, ""), treeAt(value, 0));
    }
    const rows = new TreeWalk(this.#pages, this.#tree("meta"), { onDamage: throwFatalDamage });
    const meta = new Map(Array.from(rows, ({ key, value }) => [key.toString(), value.toString()]));
    this.#format = Number(meta.get(FORMAT_KEY));
    if (this.#format > FORMAT_VERSION) throw newerFormat(folder, this.#format, FORMAT_VERSION);
    if (!(this.#format >= 1)) throw new FatalDamage("it does not tell its format");
    const nonce = meta.get(LOG_KEY);
    this.logNonce = nonce === undefined ? undefined : decodeLogNonce(nonce);
    // Any other key is the log's key, changed.
    if (meta.size > (this.logNonce ? 2 : 1)) onDamage(new UncountedLoss("the record that names its log is wrong"));
  }

  countOf(table: TableName): number {
    return this.#tree(table).recordCount;
  }

  /** The values still have their checksums. */
  rows(table: TableName, isWanted?: IsWanted): Iterable<Row> {
    return new TreeWalk(this.#pages, this.#tree(table), { onDamage: this.#onDamage, isWanted });
  }

  freePages(): FreePages {
    return new FreePages(this.#pages, this.#onDamage);
  }

  #tree(name: TableName | "meta"): Tree {
    const tree = this.#trees.get(name);
    if (tree !== undefined) return requirePlainTree(tree);
    if (this.#format === 1 && ADDED_IN_FORMAT_2.includes(name)) return EMPTY_TREE;
    throw new FatalDamage(`it has no database "${name}"`);
  }
}

function requirePlainTree(tree: Tree): Tree {
  if (tree.flags !== 0) throw new FatalDamage("it has a database of another kind");
  return tree;
}

function throwFatalDamage({ message }: Damage): never {
  throw new FatalDamage(message);
}

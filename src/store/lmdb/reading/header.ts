import { readSync } from "node:fs";
import { FatalDamage, type OnDamage, UncountedLoss } from "./damage.ts";

// LMDB's data format 2, as a 64-bit, little-endian machine writes it. The names in brackets are those in its mdb.c.

/** Each page starts with its number (8), its transaction (8), padding (2), its kind (2) and its extent (4). */
export const PAGE_HEAD_BYTES = 24;
export const HEADER_PAGES = 2;
export const TREE_BYTES = 48;

const HEADER_BYTES = 160;
const HEADER_KIND = 8;
const MAGIC = 0xbeefc0de;
const DATA_VERSION = 2;
const PAGE_SIZES = [4096, 8192, 16384, 32768, 65536];

/** One database's B-tree [MDB_db]. */
export interface Tree {
  readonly flags: number;
  /** 0 for an empty tree, which has no root. */
  readonly depth: number;
  readonly recordCount: number;
  readonly rootPage: number;
}

/** The meta page of a transaction [MDB_meta]. Transactions write it to the first two pages alternately. */
export interface Header {
  readonly pageBytes: number;
  /** Lists the pages that may be written again. */
  readonly free: Tree;
  /** Holds the named trees. */
  readonly main: Tree;
  readonly lastPage: number;
  readonly transaction: number;
  /** The transaction that wrote the root of `main`, as that page tells it; 0 if there is no such page. */
  readonly mainTransaction: number;
}

/** Both headers, each undefined if it is not one. */
export type Headers = readonly [Header | undefined, Header | undefined];

export function wordAt(bytes: Buffer, at: number): number {
  return bytes.readUInt32LE(at) + bytes.readInt32LE(at + 4) * 2 ** 32;
}

export function treeAt(bytes: Buffer, at: number): Tree {
  const [flags, depth] = [bytes.readUInt16LE(at + 4), bytes.readUInt16LE(at + 6)];
  const tree = { flags, depth, recordCount: wordAt(bytes, at + 32), rootPage: wordAt(bytes, at + 40) };
  // An empty tree's root is -1. With any other root the depth is damaged, so have the tree walked and checked.
  return depth === 0 && tree.rootPage !== -1 ? { ...tree, depth: 1 } : tree;
}

export function readHeaders(file: number): Headers {
  const first = headerAt(file, 0);
  const offsets = first ? [first.pageBytes] : PAGE_SIZES;
  return [first, offsets.map((at) => headerAt(file, at)).find((header, index) => header?.pageBytes === offsets[index])];
}

/** The newer header. Reports a damaged one, where LMDB would silently use the older and lose the last commit. */
export function latestOf([first, second]: Headers, onDamage: OnDamage): Header {
  const latest = first && second && second.transaction > first.transaction ? second : (first ?? second);
  if (latest === undefined) throw new FatalDamage("it does not begin as a store does");
  const agree = first && second && Math.abs(first.transaction - second.transaction) === 1;
  // One flipped bit can swap the headers' order. Their root pages are not reused yet, and show the true order.
  const isSwapped =
    latest.mainTransaction > 0 &&
    [first, second].some((header) => header && header.mainTransaction > latest.mainTransaction);
  if (!agree || isSwapped || first.free.flags !== second.free.flags)
    onDamage(new UncountedLoss("one of its two headers is wrong"));
  return latest;
}

function headerAt(file: number, at: number): Header | undefined {
  const bytes = Buffer.alloc(HEADER_BYTES);
  if (readSync(file, bytes, 0, HEADER_BYTES, at) < HEADER_BYTES) return undefined;
  const pageBytes = bytes.readUInt32LE(48);
  const isHeader = bytes[18] === HEADER_KIND && bytes.readUInt32LE(24) === MAGIC;
  if (!isHeader || bytes.readUInt16LE(28) !== DATA_VERSION || !PAGE_SIZES.includes(pageBytes)) return undefined;
  const [free, main] = [treeAt(bytes, 48), treeAt(bytes, 96)];
  const mainTransaction = transactionOf(file, main.rootPage, pageBytes);
  return { pageBytes, free, main, lastPage: wordAt(bytes, 144), transaction: wordAt(bytes, 152), mainTransaction };
}

function transactionOf(file: number, page: number, pageBytes: number): number {
  const head = Buffer.alloc(PAGE_HEAD_BYTES);
  if (page > 0 && Number.isSafeInteger(page * pageBytes)) readSync(file, head, 0, PAGE_HEAD_BYTES, page * pageBytes);
  return wordAt(head, 0) === page ? wordAt(head, 8) : 0;
}

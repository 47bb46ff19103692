import type { Row } from "../../contents/tables.ts";
import { Damage, type OnDamage } from "./damage.ts";
import { PAGE_HEAD_BYTES, type Tree, wordAt } from "./header.ts";
import { type Node, NodeFlags, readNodes } from "./nodes.ts";
import { badPage, Kind, type Pages } from "./pages.ts";

const MAX_DEPTH = 32;

/** Whether to read a leaf or a large value of this size. Its keys go up to `upTo` or, without that, to the tree's end. */
export type IsWanted = (upTo: Buffer | undefined, sizeBytes: number) => boolean;

export interface WalkOptions {
  readonly onDamage: OnDamage;
  readonly isWanted?: IsWanted | undefined;
  readonly compare?: (one: Buffer, other: Buffer) => number;
  /** Whether its values are trees. */
  readonly isMain?: boolean;
}

/** A subtree, whose keys are at least `low` and below `high`. */
interface Subtree {
  readonly page: number;
  readonly depth: number;
  readonly low: Buffer | undefined;
  readonly high: Buffer | undefined;
}

/** Goes through a tree in the order of its keys, and checks all that LMDB would rely on. */
export class TreeWalk {
  readonly #pages: Pages;
  readonly #tree: Tree;
  readonly #options: WalkOptions;
  /** NaN once a leaf has been left out. */
  #recordCount = 0;

  constructor(pages: Pages, tree: Tree, options: WalkOptions) {
    this.#pages = pages;
    this.#tree = tree;
    this.#options = options;
  }

  *[Symbol.iterator](): Iterator<Row> {
    const { rootPage, depth, recordCount } = this.#tree;
    const pending: Subtree[] = depth === 0 ? [] : [{ page: rootPage, depth, low: undefined, high: undefined }];
    for (let subtree = pending.pop(); subtree !== undefined; subtree = pending.pop()) {
      const nodes = this.#reportingDamage(() => this.#nodesOf(subtree));
      if (nodes === undefined) this.#recordCount = NaN;
      else if (subtree.depth > 1) pending.push(...childrenOf(subtree, nodes).reverse());
      else {
        this.#recordCount += nodes.length;
        for (const node of nodes) {
          const value =
            node.flags === NodeFlags.large ? this.#reportingDamage(() => this.#largeValue(node)) : node.data;
          if (value !== undefined) yield { key: node.key, value };
        }
      }
    }
    if (Number.isNaN(this.#recordCount) || this.#recordCount === recordCount) return;
    this.#options.onDamage(new Damage(`a database has ${this.#recordCount} of its ${recordCount} records`));
  }

  #nodesOf({ page, depth, low, high }: Subtree): Node[] | undefined {
    const { isWanted, isMain, compare = Buffer.compare } = this.#options;
    const isLeaf = depth === 1;
    if (depth > MAX_DEPTH) throw badPage(page);
    this.#pages.claim(page, 1);
    if (isLeaf && isWanted?.(high, this.#pages.header.pageBytes) === false) return undefined;
    const nodes = readNodes(this.#pages, page, isLeaf ? Kind.leaf : Kind.branch);
    let previous = low;
    // A branch's first key is its parent's, and is not kept.
    for (let index = isLeaf ? 0 : 1; index < nodes.length; index++) {
      const { key, flags } = nodes[index] as Node;
      const order = previous === undefined ? -1 : compare(previous, key);
      if (order > 0 || (order === 0 && index > 0)) throw badPage(page);
      if (isLeaf && (isMain ? flags !== NodeFlags.tree : flags > NodeFlags.large)) throw badPage(page);
      previous = key;
    }
    if (previous !== undefined && high !== undefined && compare(previous, high) >= 0) throw badPage(page);
    return nodes;
  }

  #largeValue({ key, number: sizeBytes, data }: Node): Buffer | undefined {
    const [page, transaction, count] = [wordAt(data, 0), wordAt(data, 8), wordAt(data, 16)];
    if (count < this.#pages.countFor(sizeBytes) || !this.#pages.isCommitted(transaction)) throw badPage(page);
    this.#pages.claim(page, count);
    if (this.#options.isWanted?.(key, sizeBytes) === false) return undefined;
    const bytes = this.#pages.read(page, Kind.overflow, PAGE_HEAD_BYTES + sizeBytes);
    if (bytes.readUInt32LE(PAGE_HEAD_BYTES - 4) !== count) throw badPage(page);
    return bytes.subarray(PAGE_HEAD_BYTES);
  }

  #reportingDamage<Result>(read: () => Result): Result | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof Damage)) throw error;
      this.#options.onDamage(error);
      return undefined;
    }
  }
}

function childrenOf({ depth, low, high }: Subtree, nodes: readonly Node[]): Subtree[] {
  return nodes.map(({ key, number, flags }, index) => ({
    page: number + flags * 2 ** 32,
    depth: depth - 1,
    low: index === 0 ? low : key,
    high: nodes[index + 1]?.key ?? high,
  }));
}

import { TABLE_NAMES } from "../contents/tables.ts";
import { freeDiskBytesOf } from "../disk-space.ts";
import type { Databases } from "./databases.ts";

interface PageCounts {
  readonly pageSize: number;
  readonly lastPageNumber: number;
  readonly treeBranchPageCount: number;
  readonly treeLeafPageCount: number;
  readonly overflowPages: number;
}

/** Free space on the disk plus free pages in the file. The file never shrinks, so consuming frees only the latter. */
export function freeBytesOf(databases: Databases, folder: string): number {
  return freeDiskBytesOf(folder) + pageBytesOf(databases).free;
}

/** How much of the file holds data, and how much can be reused. */
export function pageBytesOf(databases: Databases): { used: number; free: number } {
  const { pageSize, lastPageNumber } = databases.root.getStats() as PageCounts;
  let freePages = lastPageNumber;
  for (const table of TABLE_NAMES) {
    const { treeBranchPageCount, treeLeafPageCount, overflowPages } = databases[table].getStats() as PageCounts;
    freePages -= treeBranchPageCount + treeLeafPageCount + overflowPages;
  }
  return { used: (lastPageNumber - freePages) * pageSize, free: freePages * pageSize };
}

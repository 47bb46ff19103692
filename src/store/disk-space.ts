import { spawnSync } from "node:child_process";
import { statfsSync, statSync } from "node:fs";

/** Block sizes, by device. */
const blockSizes = new Map<number, number>();

/** Infinity if the file system does not tell. A commit that does not fit is refused all the same. */
export function freeDiskBytesOf(folder: string): number {
  try {
    const { bavail, bsize, blocks } = statfsSync(folder);
    return blocks === 0 ? Infinity : bavail * (process.platform === "linux" ? blockSizeOf(folder, bsize) : bsize);
  } catch {
    return Infinity;
  }
}

/**
 * Linux counts blocks in `f_frsize`, which Node does not report. Its `bsize` is the preferred size of a transfer: usually
 * the same, but 256 times as much on virtiofs.
 */
function blockSizeOf(folder: string, bsize: number): number {
  const { dev } = statSync(folder);
  let size = blockSizes.get(dev);
  if (size === undefined) {
    const options = { cwd: folder, env: { PATH: process.env.PATH }, encoding: "utf8", timeout: 5000 } as const;
    size = Number(spawnSync("stat", ["-f", "-c", "%S", "."], options).stdout) || bsize;
    blockSizes.set(dev, size);
  }
  return size;
}

import { homedir } from "node:os";
import { resolve } from "node:path";

/** Makes a path absolute. No shell has seen it, so a leading `~` would otherwise become a folder of that name. */
export function absolutePath(path: string, base: string): string {
  return /^~[/\\]/.test(path) ? resolve(homedir(), path.slice(2)) : resolve(base, path);
}

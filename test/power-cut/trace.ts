import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { scratchFolder } from "../store/support.ts";

/** What a process did to the files below a folder, or printed. Paths are relative to that folder. */
export type Event =
  | { kind: "print"; text: string }
  | { kind: "create" | "create-folder" | "delete" | "sync"; path: string }
  | { kind: "rename"; path: string; to: string }
  | { kind: "resize"; path: string; size: number }
  | { kind: "write"; path: string; at: number; bytes: Buffer }
  /** The end of a write through O_DSYNC, which saves that write and no other. */
  | { kind: "sync-write"; path: string };

const PRINTED = ["begun", "acknowledged", "refused"];
const CALLS = [
  ...["open", "openat", "mkdir", "mkdirat", "rename", "renameat", "renameat2", "unlink", "unlinkat"],
  ...["write", "writev", "pwrite64", "pwritev", "lseek", "ftruncate", "fsync", "fdatasync"],
];

/** Runs a command under strace. `options` are further options for strace, such as faults to inject. */
export function trace(root: string, command: string[], options: string[] = []): Event[] {
  const output = join(scratchFolder(), "trace");
  // A question mark allows a call that this architecture lacks.
  const calls = `--trace=${CALLS.map((name) => `?${name}`)}`;
  const format = ["-f", "-qq", "-y", "-xx", "-s", String(2 ** 24), "--signal=none", "-o", output];
  // strace cannot see into io_uring, and counts the calls of each thread apart when it injects a fault.
  const env = { ...process.env, UV_USE_IO_URING: "0", UV_THREADPOOL_SIZE: "1" };
  const { error, signal, stderr } = spawnSync("strace", [calls, ...format, ...options, ...command], { env });
  if (error) throw new Error("These tests need strace", { cause: error });
  if (signal !== "SIGKILL") throw new Error(`The traced process failed: ${stderr}`);
  return [...eventsIn(readFileSync(output, "latin1"), root)];
}

const bytesOf = (escaped: string) => Buffer.from(escaped.replaceAll("\\x", ""), "hex");

function* eventsIn(text: string, root: string): Iterable<Event> {
  const descriptors = new Map<string, { isSynced: boolean; position: number }>();
  const inRoot = (path: string) => (path.startsWith(root) ? relative(root, path) || "." : undefined);
  for (const { name, given, result } of successfulCalls(text)) {
    const strings = given.split('"').flatMap((part, index) => (index % 2 === 1 ? [bytesOf(part)] : []));
    const [, number, target] = /^(\d+)<([^>]*)>/.exec(given) ?? [];
    if (name === "write" && PRINTED.includes(String(strings[0]))) yield { kind: "print", text: String(strings[0]) };
    const path = inRoot(String(number ? bytesOf(target) : strings[0]));
    if (path === undefined) continue;
    const descriptor = descriptors.get(number);
    const lastNumber = Number(given.slice(given.lastIndexOf(" ")));
    if (name.startsWith("open")) {
      descriptors.set(String(result), { isSynced: /O_D?SYNC/.test(given), position: 0 });
      if (given.includes("O_CREAT")) yield { kind: "create", path };
      if (given.includes("O_TRUNC")) yield { kind: "resize", path, size: 0 };
    } else if (name.includes("write")) {
      const at = name.startsWith("p") ? lastNumber : descriptor.position;
      if (!name.startsWith("p")) descriptor.position += result;
      yield { kind: "write", path, at, bytes: Buffer.concat(strings, result) };
      if (descriptor.isSynced) yield { kind: "sync-write", path };
    } else if (name === "lseek") descriptor.position = result;
    else if (name === "ftruncate") yield { kind: "resize", path, size: lastNumber };
    else if (name.endsWith("sync")) yield { kind: "sync", path };
    else if (name.startsWith("mkdir")) yield { kind: "create-folder", path };
    else if (name.startsWith("unlink")) yield { kind: "delete", path };
    else yield { kind: "rename", path, to: inRoot(String(strings[1])) };
  }
}

/** In the order in which they returned. strace prints a call in two parts if another thread's comes between. */
function* successfulCalls(text: string) {
  const unfinished = new Map<string, string>();
  for (const line of text.split("\n")) {
    const [head, thread, resumed] = /^(\d+) +(<\.\.\. \w+ resumed>)?/.exec(line) ?? [""];
    const call = (resumed ? unfinished.get(thread) : "") + line.slice(head.length);
    if (call.endsWith(" <unfinished ...>")) unfinished.set(thread, call.slice(0, -" <unfinished ...>".length));
    const [, name, given, result] = /^(\w+)\((.*)\) += (\d+)/.exec(call) ?? [];
    if (name) yield { name, given, result: Number(result) };
  }
}

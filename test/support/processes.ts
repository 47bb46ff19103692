import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { CLI } from "./broker-process.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Starts Node in the package's folder, where `homeward` can be imported by name. It ends with the test. */
export function startNode(args: string[], { input = "", env = {}, cwd = ROOT } = {}) {
  const child = spawn(process.execPath, args, { cwd, env: { ...process.env, ...env } });
  const chunks = { stdout: [], stderr: [] };
  const textOf = (stream) => Buffer.concat(chunks[stream]).toString();
  for (const stream of ["stdout", "stderr"]) child[stream].on("data", (chunk) => chunks[stream].push(chunk));
  child.stdin.on("error", () => {}).end(input);
  const exited = once(child, "close").then(([code, signal]) => ({
    code: code ?? signal,
    stdout: textOf("stdout"),
    stderr: textOf("stderr"),
    bytes: Buffer.concat(chunks.stdout),
  }));
  const stop = (signal: NodeJS.Signals = "SIGKILL") => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => void (await stop()));
  const printed = (stream, text) =>
    new Promise((resolve, reject) => {
      const check = () => textOf(stream).includes(text) && resolve(textOf(stream));
      child[stream].on("data", check);
      check();
      exited.then(({ stderr }) => reject(new Error(`it ended without printing "${text}": ${stderr}`)));
    });
  return { child, exited, stop, printed };
}

export const startCommand = (args, options?) => startNode([CLI, ...args], options);
export const homeward = (args, options?) => startCommand(args, options).exited;
export const runModule = (source) => startNode(["--input-type=module"], { input: source }).exited;

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "homeward-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

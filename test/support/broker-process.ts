import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { onTestFailed, onTestFinished } from "vitest";

export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Runs `homeward start` on free ports until the test ends. */
export const spawnBroker = (...flags: string[]) => spawnBrokerUnder([], ...flags);

/** The same, through a command that ends by becoming the broker. */
export async function spawnBrokerUnder(wrapper: string[], ...flags: string[]) {
  const [program, ...words] = [...wrapper, process.execPath, CLI, "start", "--port", "0", "--http-port", "0", ...flags];
  const child = spawn(program, words, {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "close");
  const stop = (signal: NodeJS.Signals = "SIGKILL") => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => void (await stop()));
  const logs: Record<string, unknown>[] = [];
  onTestFailed(() => console.log(logs.map((entry) => `${child.pid} ${JSON.stringify(entry)}`).join("\n")));
  const ready = await new Promise<{ urls: string[]; httpUrl: string }>((resolve, reject) => {
    createInterface({ input: child.stdout }).on("line", (line) => {
      const entry = JSON.parse(line);
      logs.push(entry);
      if (entry.msg === "ready") resolve(entry);
    });
    exited.then(([code]) => reject(new Error(`the broker exited with ${code} before it was ready`)));
  });
  const [url] = ready.urls;
  return { url, port: Number(new URL(url).port), httpUrl: ready.httpUrl, logs, child, stop };
}

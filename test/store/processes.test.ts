import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { openStore, scratchFolder, sequences } from "./support.ts";

const SCRIPT = fileURLToPath(new URL("store-process.mjs", import.meta.url));

function startProcess(folder: string, fileSizeLimit: number | "unlimited" = "unlimited") {
  const child = spawn("sh", ["-c", `ulimit -f ${fileSizeLimit}; exec "$@"`, "sh", process.execPath, SCRIPT, folder]);
  const exited = once(child, "exit");
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const ask = async (command: string) => {
    child.stdin.write(`${command}\n`);
    return (await answers.next()).value;
  };
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(kill);
  return { pid: child.pid, ask, kill };
}

test("a folder that another process has open is refused, naming that process", async () => {
  const folder = scratchFolder();
  const owner = startProcess(folder);
  expect(await owner.ask("open")).toBe("ok");
  await expect(openStore(folder)).rejects.toThrow(
    `The data folder ${folder} is in use by process ${owner.pid}; stop that broker or choose another folder.`,
  );
});

test("the folder is free once its owner closes it", async () => {
  const folder = scratchFolder();
  const owner = startProcess(folder);
  await owner.ask("open");
  await expect(openStore(folder)).rejects.toThrow("in use");
  await owner.ask("close");
  await expect(openStore(folder)).resolves.toBeDefined();
});

test("kill -9 frees the folder and loses no finished commit", async () => {
  const folder = scratchFolder();
  const owner = startProcess(folder);
  await owner.ask("open");
  expect(await owner.ask("add 0 10 10")).toBe("ok");
  await owner.kill();
  expect(sequences(await openStore(folder), 1)).toEqual([1, 2]);
});

test("a refused second open in the owner's process leaves the folder locked", async () => {
  const folder = scratchFolder();
  await openStore(folder);
  await expect(openStore(folder)).rejects.toThrow(`in use by process ${process.pid}`);
  expect(await startProcess(folder).ask("open")).toContain(`in use by process ${process.pid}`);
});

test("of several processes that start at once exactly one wins, also after the last winner was killed", async () => {
  const folder = scratchFolder();
  let rivals = Array.from({ length: 6 }, () => startProcess(folder));
  await Promise.all(rivals.map((rival) => rival.ask("ping")));
  while (rivals.length > 0) {
    const answers = await Promise.all(rivals.map((rival) => rival.ask("open")));
    const winner = rivals[answers.indexOf("ok")];
    const refusal = expect.stringContaining(`in use by process ${winner?.pid};`);
    expect(answers).toEqual(rivals.map((rival) => (rival === winner ? "ok" : refusal)));
    await winner?.kill();
    rivals = rivals.filter((rival) => rival !== winner);
  }
});

test("a commit that the disk refuses reports the cause, stores nothing and leaves the store usable", async () => {
  const folder = scratchFolder();
  const cramped = startProcess(folder, 8192);
  await cramped.ask("open");
  expect(await cramped.ask("add 0 10")).toBe("ok");
  expect(await cramped.ask("add 1 10 8000000")).toMatch(/^the disk is full/);
  expect(await cramped.ask("add 3 10")).toBe("ok");
  expect(await cramped.ask("close")).toBe("ok");
  expect(sequences(await openStore(folder), 1)).toEqual([1, 4]);
});

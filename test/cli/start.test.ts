import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { spawnBroker } from "../support/broker-process.ts";
import { homeward, scratchFolder, startCommand } from "../support/processes.ts";
import { clientOf, deadPort } from "../support/socket-broker.ts";

const START = ["start", "--port", "0", "--http-port", "0"];

function configFile(text) {
  const file = join(scratchFolder(), "homeward.yaml");
  writeFileSync(file, text);
  return file;
}

async function refusalOf(...flags) {
  const { code, stdout, stderr } = await homeward([...START, ...flags], { cwd: scratchFolder() });
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toMatch(/^.+\n$/);
  return stderr;
}

test.each(["SIGINT", "SIGTERM"])("%s tells the clients, and exits 0", async (signal) => {
  const broker = await spawnBroker("--data", scratchFolder());
  const errors = [];
  const client = await clientOf(broker.url, { onError: (error) => errors.push(error) && client.close() });
  await client.send("jobs", "sweep");
  expect(await broker.stop(signal)).toEqual([0, null]);
  expect(broker.logs).toMatchObject([
    { level: "info", msg: "ready", engine: "A" },
    { level: "info", msg: "stopping" },
  ]);
  expect(errors).toMatchObject([{ message: expect.stringContaining("shutting down") }]);
});

test.each([
  [[], ["homeward-data"]],
  [["--memory"], []],
])("with the flags %j the working directory gets %j", async (flags, entries) => {
  const cwd = scratchFolder();
  await startCommand([...START, ...flags], { cwd }).printed("stdout", '"ready"');
  expect(readdirSync(cwd)).toEqual(entries);
});

test("the file's settings apply, and a data folder is relative to the file", async () => {
  const file = configFile("name: FILE\ndata: store\nqueues:\n  orders:\n");
  const { httpUrl } = await spawnBroker("--config", file);
  expect(await (await fetch(`${httpUrl}/api/queues`)).json()).toMatchObject([{ name: "orders", engine: "FILE" }]);
  expect(existsSync(join(file, "../store/homeward.mdb"))).toBe(true);
});

test("flags override the file", async () => {
  const busy = await deadPort();
  const file = configFile(`name: FILE\nport: ${busy}\nhttpPort: ${busy}\ndata: store\nlogLevel: silent\n`);
  const { logs } = await spawnBroker("--config", file, "--name", "FLAG", "--memory", "--log-level", "info");
  expect(logs[0]).toMatchObject({ engine: "FLAG", data: "memory" });
});

test("--data overrides the file's memory: true", async () => {
  const data = scratchFolder();
  const { logs } = await spawnBroker("--config", configFile("memory: true"), "--data", data);
  expect(logs[0].data).toBe(data);
});

test("a wrong configuration names the file, the line and the key", async () => {
  const file = configFile("queues:\n  replies:\n    expirey: 5m\n");
  expect(await refusalOf("--config", file)).toContain(`${file}:3: queues.replies.expirey: unknown key`);
});

test("a missing configuration file is named", async () => {
  expect(await refusalOf("--config", "absent.yaml")).toContain("absent.yaml");
});

test.each(["--port", "--http-port"])("a busy %s is named, with the flag that changes it", async (flag) => {
  const port = await deadPort();
  expect(await refusalOf(flag, `${port}`)).toContain(`:${port}: the port is in use; choose another with ${flag}`);
});

test("a data folder that cannot be made is named, with the cause", async () => {
  const data = join(configFile(""), "data");
  expect(await refusalOf("--data", data)).toContain(`${data} cannot be created, because part of its path is a file`);
});

test.each([
  ["--name a.b", 'holds no "."'],
  ["--port 65536", "from 0 to 65535"],
  ["--memory --data d", "cannot be used with"],
])("`start %s` is refused", async (flags, complaint) => {
  expect(await refusalOf(...flags.split(" "))).toContain(complaint);
});

test("--route without an engine's name says what it takes, and repeats no password", async () => {
  const stderr = await refusalOf("--route", "amqp://ann:hunter=2@127.0.0.1");
  expect(stderr).toContain("--route takes an engine's name and its URLs");
  expect(stderr).not.toContain("hunter");
});

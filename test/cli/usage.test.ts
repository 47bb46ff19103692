import { expect, test } from "vitest";
import { version } from "../../package.json";
import { homeward } from "../support/processes.ts";
import { deadPort } from "../support/socket-broker.ts";

const COMMANDS = [
  "start",
  "demo",
  "request",
  "respond",
  "send",
  "receive",
  "browse",
  "purge",
  "queues",
  "hash-password",
];

test("--help lists every command", async () => {
  const { code, stdout } = await homeward(["--help"]);
  expect(code).toBe(0);
  for (const command of COMMANDS) expect(stdout).toContain(`\n  ${command} `);
});

test.each(COMMANDS)("%s has its own --help", async (command) => {
  const { code, stdout } = await homeward([command, "--help"]);
  expect(code).toBe(0);
  expect(stdout).toContain(`Usage: homeward ${command} `);
});

test("--version prints the package's version", async () => {
  expect(await homeward(["--version"])).toMatchObject({ code: 0, stdout: `${version}\n` });
});

test.each([
  ["reqest q", "Did you mean request?"],
  ["request", "missing required argument 'address'"],
  ["request q tea --timeout soon", "Give a duration"],
  ["send q tea --priority 10", "from 0 to 9"],
  ["send q tea -p region", "such as region=EU"],
  ["receive q --count 2 --follow", "cannot be used with"],
  ["respond q", "give either --echo, or a command"],
  ["respond q --echo -- cat", "give either --echo, or a command"],
  ["send q tea --url http://127.0.0.1", "is not a broker's URL"],
])("`%s` exits 1 and says what is wrong", async (line, complaint) => {
  const env = { HOMEWARD_URL: `amqp://127.0.0.1:${await deadPort()}` };
  const result = await homeward(line.split(" "), { env });
  expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(complaint) });
});

test.each(["request q tea --url", "respond q --echo --url", "send q tea --url", "receive q --url", "queues --admin"])(
  "`%s` without a broker exits 1, with one line that names the address",
  async (line) => {
    const address = `127.0.0.1:${await deadPort()}`;
    const { code, stderr } = await homeward([...line.split(" "), address]);
    expect(code).toBe(1);
    expect(stderr).toMatch(new RegExp(`^homeward: .*${address}.*\n$`));
  },
);

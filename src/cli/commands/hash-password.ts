import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { Command } from "commander";
import { hashPassword } from "../../server/auth/password-hash.ts";
import { write } from "../output.ts";

export function hashPasswordCommand(): Command {
  return new Command("hash-password")
    .description("make a user's password hash for the configuration file; asks, or reads standard input")
    .action(printHash);
}

async function printHash(): Promise<void> {
  const password = process.stdin.isTTY ? await askTwice() : (await text(process.stdin)).replace(/\r?\n$/, "");
  if (password === "") throw new Error("the password is empty");
  if (/[\0\r\n]/.test(password)) throw new Error("a password is one line of text");
  await write(`${await hashPassword(password)}\n`);
}

async function askTwice(): Promise<string> {
  const noEcho = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output: noEcho, terminal: true });
  const lines = terminal[Symbol.asyncIterator]();
  const ask = async (prompt: string): Promise<string> => {
    process.stderr.write(prompt);
    const { value = "" } = await lines.next();
    process.stderr.write("\n");
    return value;
  };
  try {
    const password = await ask("Password: ");
    if (password !== "" && password !== (await ask("Again: "))) throw new Error("the two passwords differ");
    return password;
  } finally {
    terminal.close();
  }
}

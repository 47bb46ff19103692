import { isUtf8 } from "node:buffer";
import { buffer } from "node:stream/consumers";

/** UTF-8 becomes a text message, and anything else a bytes message, so that nothing is changed on the way. */
export function asBody(bytes: Buffer): string | Buffer {
  return isUtf8(bytes) ? bytes.toString() : bytes;
}

/** The argument, or else standard input, unless that is a terminal. */
export async function readBody(argument: string | undefined): Promise<string | Buffer> {
  if (argument !== undefined) return argument;
  return process.stdin.isTTY ? "" : asBody(await buffer(process.stdin));
}

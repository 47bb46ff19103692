import { spawn } from "node:child_process";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { Command } from "commander";
import type { MessageOptions, Request } from "../../client/index.ts";
import { asBody } from "../input.ts";
import { connectTo, urlOption, wholeNumber } from "../options.ts";
import { contentOf, note } from "../output.ts";
import { interrupted } from "../signals.ts";

interface RespondFlags {
  readonly url: string;
  readonly echo?: boolean;
  readonly concurrency?: number;
  readonly selector?: string;
  readonly replyQueue?: string;
  readonly useMessageId?: boolean;
}

export function respondCommand(): Command {
  return new Command("respond")
    .description("answer requests, with their own bodies or with a command's output")
    .usage("[options] <address> (--echo | -- <command...>)")
    .argument("<address>", "a queue, or topic://name")
    .argument("[command...]", "run for each request, without a shell: body on stdin, reply from stdout")
    .addOption(urlOption())
    .option("--echo", "reply with the request's body")
    .option("--concurrency <count>", "how many requests to handle at once (default: 16)", wholeNumber(1))
    .option("--selector <selector>", "take only those that match this JMS selector")
    .option("--reply-queue <queue>", "where replies go when a request has no reply-to")
    .option("--use-message-id", "quote the message id even if there is a correlation id")
    .action(respond);
}

async function respond(
  address: string,
  [program, ...args]: string[],
  { url, echo, ...options }: RespondFlags,
): Promise<void> {
  if ((program === undefined) === !echo) throw new Error("give either --echo, or a command after --");
  await using client = await connectTo(url);
  const handler =
    program === undefined ? echoOf : (request: Request): Promise<string | Buffer> => run(program, args, request);
  const responder = await client.respond(address, handler, options);
  const stop = interrupted();
  note(`answering requests on "${address}"`);
  if (await Promise.race([stop, responder.closed])) process.exitCode = 1;
}

function echoOf(request: Request, reply: MessageOptions): unknown {
  reply.contentType = request.contentType;
  return request.rawBody ?? request.body;
}

async function run(program: string, args: readonly string[], request: Request): Promise<string | Buffer> {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"], signal: request.signal });
  // A command need not read its input.
  child.stdin.on("error", () => {}).end(contentOf(request));
  const [output, [code, signal]] = await Promise.all([buffer(child.stdout), once(child, "close")]);
  if (code !== 0) throw new Error(`${program} ended with ${signal ?? `exit code ${code}`}`);
  return asBody(output);
}

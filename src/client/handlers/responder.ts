import { types } from "node:util";
import { ACCEPTED, type Outcome } from "../../amqp/frames/outcomes.ts";
import { STREAM_PROPERTY } from "../../amqp/message/conventions.ts";
import { BusySet } from "../../base/busy-map.ts";
import { checkAddress, checkChoice, checkHandler, wholeNumber } from "../arguments.ts";
import type { Terms } from "../connection/subscription.ts";
import { sourceAt } from "../connection/termini.ts";
import type { Context } from "../context.ts";
import { type Failure, HomewardError, thrown } from "../errors.ts";
import type { Received } from "../message/received.ts";
import { checkOutgoing, parseIncoming } from "../message/schema.ts";
import { tracing } from "../tracing/tracing.ts";
import type { MessageOptions, RequestHandler, RespondOptions } from "../types.ts";
import { Deadline } from "./deadline.ts";
import { type Fate, ReplyChannel } from "./reply-channel.ts";
import { failedDelivery, type Job } from "./worker.ts";

/** Either there was an answer, and this is how it fared, or there was none, and this is why. */
type Result = { readonly fate: Fate } | { readonly failure: Failure; readonly partsSent?: number };

type Parts = AsyncIterable<unknown> | Generator<unknown>;

/** Answers requests. A request is acknowledged only once the broker has its reply, or no reply can help. */
export class Responder implements Job {
  readonly address: string;
  readonly terms: Terms;
  readonly concurrency: number;
  readonly #context: Context;
  readonly #handler: RequestHandler;
  readonly #options: RespondOptions;
  readonly #channels = new BusySet<ReplyChannel>();

  constructor(context: Context, address: string, handler: RequestHandler, options: RespondOptions) {
    checkAddress("address", address);
    checkHandler(handler);
    checkChoice("onThrow", options.onThrow, ["reply", "redeliver"]);
    if (options.replyQueue !== undefined) checkAddress("replyQueue", options.replyQueue);
    this.address = address;
    this.terms = { source: sourceAt(address, options.selector) };
    this.concurrency = wholeNumber("concurrency", options.concurrency ?? 16, 1);
    this.#context = context;
    this.#handler = handler;
    this.#options = options;
  }

  get replying(): number {
    return this.#channels.toArray().filter((channel) => channel.waiting).length;
  }

  async handle(request: Received): Promise<Outcome> {
    const channel = new ReplyChannel(this.#context, request, this.#options);
    this.#channels.add(channel);
    try {
      return await this.#conclude(request, channel, await this.#answer(request, channel));
    } finally {
      this.#channels.delete(channel);
    }
  }

  async #answer(message: Received, channel: ReplyChannel): Promise<Result> {
    const { requestSchema } = this.#options;
    const deadline = new Deadline(this.#context.clock, message.expiresAt ?? Infinity);
    try {
      const failure = requestSchema && (await parseIncoming(requestSchema, message, "invalid-request"));
      if (failure) return { failure };
      const request = deadline.signalling(message);
      const fields: MessageOptions = {};
      const answer = await tracing().handling(this.address, request, () => this.#handler(request, fields));
      return await (isStream(answer) ? this.#stream(answer, fields, channel) : this.#send(answer, fields, channel));
    } catch (error) {
      return { failure: thrown(error) };
    } finally {
      deadline.release();
    }
  }

  async #send(body: unknown, fields: MessageOptions, channel: ReplyChannel, part?: number): Promise<Result> {
    const { replySchema } = this.#options;
    const failure = replySchema && (await checkOutgoing(replySchema, body, "invalid-reply"));
    if (failure) return { failure };
    const fate = await channel.send(body, fields, part);
    if (typeof fate === "string" || fate.code !== "too-large") return { fate };
    return { failure: { code: fate.code, detail: `the reply was refused: ${fate.detail}` } };
  }

  /** Each part waits until the broker has the one before. Leaving the loop early ends the generator. */
  async #stream(parts: Parts, fields: MessageOptions, channel: ReplyChannel): Promise<Result> {
    const group = this.#context.nextMessageId();
    const marked = (mark: string): MessageOptions => ({
      ...fields,
      group,
      properties: { ...fields.properties, [STREAM_PROPERTY]: mark },
    });
    let partsSent = 0;
    try {
      for await (const part of parts) {
        const result = await this.#send(part, marked("part"), channel, partsSent + 1);
        // A reader may leave whenever it has seen enough.
        if ("fate" in result && partsSent > 0 && isGone(result.fate)) return { fate: "accepted" };
        if (!("fate" in result) || result.fate !== "accepted") return result;
        partsSent++;
      }
    } catch (error) {
      return { failure: thrown(error), partsSent };
    }
    const fate = await channel.send(undefined, marked("end"), partsSent + 1);
    return { fate: isGone(fate) && partsSent > 0 ? "accepted" : fate };
  }

  async #conclude(request: Received, channel: ReplyChannel, result: Result): Promise<Outcome> {
    if ("failure" in result && channel.lifetimeMs > 0) {
      const { failure, partsSent = 0 } = result;
      this.#report(request, failure);
      const isRetried = failure.code === "handler-threw" && this.#options.onThrow === "redeliver" && partsSent === 0;
      // With nobody to tell, `$sys.undelivered` is where the failure can be seen.
      if (isRetried || channel.address === undefined) return failedDelivery(failure.detail);
    }
    const fate = "fate" in result ? result.fate : await channel.sendFailure(result.failure);
    if (typeof fate === "string") return ACCEPTED;
    const detail = `the reply could not be sent: ${fate.detail}`;
    this.#report(request, { code: fate.code, detail });
    // With the requestor gone, running the request again would help nobody.
    return isGone(fate) ? ACCEPTED : failedDelivery(detail);
  }

  #report({ messageId = "(no id)" }: Received, failure: Failure): void {
    this.#context.report(
      new HomewardError({ action: "request", address: this.address, requestId: messageId }, failure),
    );
  }
}

function isGone(fate: Fate): boolean {
  return typeof fate !== "string" && fate.code === "not-found";
}

/** A plain generator counts too, since as JSON it would be `{}`. */
function isStream(value: unknown): value is Parts {
  return (
    typeof value === "object" && value !== null && (Symbol.asyncIterator in value || types.isGeneratorObject(value))
  );
}

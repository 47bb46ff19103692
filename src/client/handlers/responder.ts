import { Typed } from "../../amqp/codec/values.ts";
import { ACCEPTED, type Outcome } from "../../amqp/frames/outcomes.ts";
import type { Source } from "../../amqp/frames/termini.ts";
import { FAILURE_PROPERTY, JmsAnnotation } from "../../amqp/message/conventions.ts";
import { checkAddress, checkChoice, checkHandler, wholeNumber } from "../arguments.ts";
import { queueSource } from "../connection/subscription.ts";
import type { Context } from "../context.ts";
import { type Failure, HomewardError, thrown } from "../errors.ts";
import { Draft } from "../message/draft.ts";
import type { Received } from "../message/received.ts";
import { checkOutgoing, parseIncoming } from "../message/schema.ts";
import type { MessageOptions, Request, RequestHandler, RespondOptions } from "../types.ts";
import { Deadline } from "./deadline.ts";
import { failedDelivery, type Job } from "./worker.ts";

interface Reply {
  readonly draft: Draft;
  readonly correlationId: string | undefined;
}

const NO_REPLY_ADDRESS: Failure = { code: "not-found", detail: "it has no reply-to, and the responder no replyQueue" };

/** Answers requests. A request is acknowledged only once the broker has its reply, or no reply can help. */
export class Responder implements Job {
  readonly address: string;
  readonly source: Source;
  readonly concurrency: number;
  replying = 0;
  readonly #context: Context;
  readonly #handler: RequestHandler;
  readonly #options: RespondOptions;

  constructor(context: Context, address: string, handler: RequestHandler, options: RespondOptions) {
    checkAddress("address", address);
    checkHandler(handler);
    checkChoice("onThrow", options.onThrow, ["reply", "redeliver"]);
    if (options.replyQueue !== undefined) checkAddress("replyQueue", options.replyQueue);
    this.address = address;
    this.source = queueSource(address, options.selector);
    this.concurrency = wholeNumber("concurrency", options.concurrency ?? 16, 1);
    this.#context = context;
    this.#handler = handler;
    this.#options = options;
  }

  async handle(request: Received): Promise<Outcome> {
    const answer = await this.#answer(request);
    const isFailure = "code" in answer;
    if (isFailure && !this.#hasExpired(request)) {
      this.#report(request, answer);
      if (answer.code === "handler-threw" && this.#options.onThrow === "redeliver")
        return failedDelivery(answer.detail);
    }
    let refusal = await this.#send(request, isFailure ? failureReply(request, answer) : answer);
    if (refusal?.code === "too-large") {
      const tooLarge: Failure = { code: refusal.code, detail: `the reply was refused: ${refusal.detail}` };
      this.#report(request, tooLarge);
      refusal = await this.#send(request, failureReply(request, tooLarge));
    }
    if (refusal === undefined) return ACCEPTED;
    const detail = `the reply could not be sent: ${refusal.detail}`;
    this.#report(request, { code: refusal.code, detail });
    // With the requestor gone, running the request again would help nobody.
    return refusal.code === "not-found" ? ACCEPTED : failedDelivery(detail);
  }

  async #answer(message: Received): Promise<Reply | Failure> {
    const { requestSchema, replySchema } = this.#options;
    const deadline = new Deadline(this.#context.clock, message.expiresAt ?? Infinity);
    try {
      const invalid = requestSchema && (await parseIncoming(requestSchema, message, "invalid-request"));
      if (invalid) return invalid;
      const request = Object.defineProperty(message, "signal", { get: () => deadline.signal }) as Request;
      const fields: MessageOptions = {};
      const body = await this.#handler(request, fields);
      const misfit = replySchema && (await checkOutgoing(replySchema, body, "invalid-reply"));
      return misfit ?? { draft: new Draft(body, fields, message.persistent), correlationId: fields.correlationId };
    } catch (error) {
      return thrown(error);
    } finally {
      deadline.release();
    }
  }

  #send(request: Received, reply: Reply): Promise<Failure | undefined> {
    const { clock, outbox, counts, nextMessageId } = this.#context;
    const to = request.replyTo || this.#options.replyQueue;
    if (to === undefined) return Promise.resolve(NO_REPLY_ADDRESS);
    const quoted = this.#options.useMessageId ? request.messageId : (request.correlationId ?? request.messageId);
    const correlationId = reply.correlationId ?? quoted;
    const kind = request.annotations[JmsAnnotation.replyTo];
    const annotations =
      typeof kind === "number" ? new Map([[JmsAnnotation.destination, new Typed("byte", kind & 3)]]) : undefined;
    return new Promise((resolve) => {
      this.replying++;
      const onSettled = (failure: Failure | undefined): void => {
        this.replying--;
        resolve(failure);
      };
      const encode = (): Buffer | undefined => {
        const nowMs = clock.now();
        const lifetimeMs = (request.expiresAt ?? Infinity) - nowMs;
        if (lifetimeMs > 0) {
          return reply.draft.encode({ to, messageId: nextMessageId(), correlationId, nowMs, lifetimeMs, annotations });
        }
        counts.expiredReplies++;
        onSettled(undefined);
        return undefined;
      };
      outbox.submitReply(to, { encode, onSettled });
    });
  }

  #hasExpired({ expiresAt = Infinity }: Received): boolean {
    return expiresAt <= this.#context.clock.now();
  }

  #report({ messageId = "(no id)" }: Received, failure: Failure): void {
    this.#context.report(
      new HomewardError({ action: "request", address: this.address, requestId: messageId }, failure),
    );
  }
}

function failureReply(request: Received, { code, detail }: Failure): Reply {
  const draft = new Draft(detail, { properties: { [FAILURE_PROPERTY]: code } }, request.persistent);
  return { draft, correlationId: undefined };
}

import { queueSource, TEMPORARY_SOURCE } from "../connection/subscription.ts";
import type { Context } from "../context.ts";
import { CLOSED, HomewardError } from "../errors.ts";
import type { Received } from "../message/received.ts";
import { checkOutgoing, parseIncoming } from "../message/schema.ts";
import type { RequestOptions } from "../types.ts";
import { Attempt } from "./attempt.ts";
import { Inbox } from "./inbox.ts";
import { Pending } from "./pending.ts";
import { type Plan, planRequest } from "./plan.ts";

const SHARED_INBOX_CREDIT = 1000;

/** Makes calls: it chooses each one's inbox, and tries again after a timeout. */
export class Requestor {
  readonly #context: Context;
  /** How to end each attempt, and each pause between two, when the client closes. */
  readonly #running = new Set<() => void>();
  readonly #idsInUse = new Set<string>();
  #sharedInbox: Inbox | undefined;
  #closed = false;

  constructor(context: Context) {
    this.#context = context;
  }

  async request(address: string, body: unknown, options: RequestOptions): Promise<Received> {
    const { requestSchema, replySchema } = options;
    const plan = planRequest(address, body, options, this.#context.nextMessageId);
    const invalid = requestSchema && (await checkOutgoing(requestSchema, body, "invalid-request"));
    if (invalid) throw new Attempt(this.#context, plan).errorOf(invalid);

    const claim = this.#claimCorrelationId(plan);
    try {
      for (let retriesLeft = plan.retries; ; retriesLeft--) {
        const attempt = new Attempt(this.#context, plan);
        try {
          const reply = await this.#run(attempt, plan);
          const misfit = replySchema && (await parseIncoming(replySchema, reply, "invalid-reply"));
          if (misfit) throw attempt.errorOf(misfit);
          return reply;
        } catch (error) {
          if (retriesLeft === 0 || !(error instanceof HomewardError && error.code === "timeout")) throw error;
          await this.#outlive(attempt, plan);
        }
      }
    } finally {
      if (claim !== undefined) this.#idsInUse.delete(claim);
    }
  }

  close(): void {
    this.#closed = true;
    for (const end of this.#running) end();
  }

  #run(attempt: Attempt, { pattern, replyQueue, signal }: Plan): Promise<Received> {
    signal?.throwIfAborted();
    if (this.#closed) throw attempt.errorOf(CLOSED);
    let own: Inbox | undefined;
    if (replyQueue !== undefined) own = new Inbox(this.#context, queueSource(replyQueue, selectorFor(attempt.ids)), 1);
    else if (pattern === "temporary-queue") own = new Inbox(this.#context, TEMPORARY_SOURCE, 1);
    const end = (): void => attempt.fail(CLOSED);
    this.#running.add(end);
    return attempt.run(own ?? this.#shared(), () => {
      this.#running.delete(end);
      own?.close();
    });
  }

  #shared(): Inbox {
    if (this.#sharedInbox?.ended !== false)
      this.#sharedInbox = new Inbox(this.#context, TEMPORARY_SOURCE, SHARED_INBOX_CREDIT);
    return this.#sharedInbox;
  }

  /** Waits until no responder can be given the attempt's request any more. */
  #outlive(attempt: Attempt, { signal }: Plan): Promise<void> {
    signal?.throwIfAborted();
    const end = (): void => pause.resolve();
    const pause: Pending<void> = new Pending({
      clock: this.#context.clock,
      timeoutMs: this.#closed ? 0 : attempt.afterlifeMs,
      signal,
      onTimeout: end,
      onDone: () => this.#running.delete(end),
    });
    this.#running.add(end);
    return pause.promise;
  }

  /** Two calls that wait on one queue for one id could get each other's replies. */
  #claimCorrelationId({ correlationId, replyQueue, pattern }: Plan): string | undefined {
    if (correlationId === undefined || pattern === "temporary-queue") return undefined;
    const claim = JSON.stringify([replyQueue, correlationId]);
    if (this.#idsInUse.has(claim)) throw new TypeError(`another call is waiting for correlationId "${correlationId}"`);
    this.#idsInUse.add(claim);
    return claim;
  }
}

function selectorFor(ids: readonly string[]): string {
  return ids.map((id) => `JMSCorrelationID = '${id.replaceAll("'", "''")}'`).join(" OR ");
}

import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { HomewardError } from "./errors.ts";

/** Milliseconds, or text such as "30s". */
export type Duration = number | string;

export type PropertyValue = string | number | bigint | boolean | null;

export interface ConnectOptions {
  /** The JMS client id, which is AMQP's container id. Random by default. */
  clientId?: string;
  /** These override the URL's. */
  user?: string;
  password?: string;
  /** How long the broker may stay silent before the connection counts as lost. Default 60 s; 0 for ever. */
  idleTimeout?: Duration;
  /** How long each attempt to connect may take. Default 10 s. */
  connectTimeout?: Duration;
  /** Hears what no call can throw: a lost connection, a handler that threw. By default, a process warning. */
  onError?: (error: HomewardError) => void;
}

/** What may be set on any message, replies too. */
export interface MessageOptions {
  /** JMSCorrelationID. */
  correlationId?: string;
  /** Application properties, which selectors can test. */
  properties?: Record<string, PropertyValue>;
  /** JMSType. */
  subject?: string;
  /** With "application/json", a string body is taken to be JSON text already. */
  contentType?: string;
  /** 0 to 9, highest first. Default 4. */
  priority?: number;
  /** Default: true for `send`, false for `request`, and the request's for a reply. */
  persistent?: boolean;
}

export interface SendOptions<Body = unknown> extends MessageOptions {
  replyTo?: string;
  /** The message's lifetime. */
  ttl?: Duration;
  /** How long to wait for the broker to accept it. Default 30 s. */
  timeout?: Duration;
  signal?: AbortSignal;
  schema?: StandardSchemaV1<Body, unknown>;
}

/**
 * How a reply finds its request.
 * - `message-id`: it quotes the request's message id, and goes to its reply-to.
 * - `correlation-id`: it quotes the request's correlation id, and goes to a queue that both sides know.
 * - `mixed`: it quotes the request's correlation id, and goes to its reply-to.
 * - `temporary-queue`: it quotes nothing, and goes to a queue made for this one call.
 */
export type Pattern = "message-id" | "correlation-id" | "mixed" | "temporary-queue";

export interface RequestOptions<Body = unknown, Reply = unknown> extends MessageOptions {
  /** Default: `mixed` with a `correlationId`, else `message-id`. */
  pattern?: Pattern;
  /** A named queue for the reply, which others may share. Default: this client's temporary queue. */
  replyQueue?: string;
  /** How long each attempt waits for its reply, and so how long its request lives. Default 30 s. */
  timeout?: Duration;
  /** How many more attempts follow a timeout. Default 0. */
  retries?: number;
  /** "reject" fails the call at once if the queue has no consumer. */
  noResponder?: "wait" | "reject";
  signal?: AbortSignal;
  requestSchema?: StandardSchemaV1<Body, unknown>;
  replySchema?: StandardSchemaV1<unknown, Reply>;
}

export interface ConsumeOptions<Body = unknown> {
  /** How many messages are handled at once. Default 1, which keeps their order. */
  concurrency?: number;
  /** A JMS selector. */
  selector?: string;
  schema?: StandardSchemaV1<unknown, Body>;
}

export interface RespondOptions<Body = unknown, Reply = unknown> {
  /** How many requests are handled at once. Default 16. */
  concurrency?: number;
  /** A JMS selector. */
  selector?: string;
  /** Where replies go when a request has no reply-to. */
  replyQueue?: string;
  /** Quote the request's message id even if it has a correlation id. */
  useMessageId?: boolean;
  /** When the handler throws: tell the requestor (the default), or have the request delivered again. */
  onThrow?: "reply" | "redeliver";
  requestSchema?: StandardSchemaV1<unknown, Body>;
  replySchema?: StandardSchemaV1<Reply, unknown>;
}

export interface Message<Body = unknown> {
  /** A string, bytes, or the value of JSON text or of a JMS map or stream. */
  readonly body: Body;
  /** The text or bytes as they were sent, before any JSON or schema was applied. */
  readonly rawBody: string | Uint8Array | undefined;
  readonly messageId: string | undefined;
  readonly correlationId: string | undefined;
  readonly replyTo: string | undefined;
  readonly subject: string | undefined;
  readonly contentType: string | undefined;
  readonly properties: Readonly<Record<string, unknown>>;
  /** What brokers noted on it, such as why it is in `$sys.undelivered`. */
  readonly annotations: Readonly<Record<string, unknown>>;
  readonly persistent: boolean;
  readonly priority: number;
  /** 1 the first time, and one more after each failed delivery, as JMSXDeliveryCount. */
  readonly deliveryCount: number;
  /** When its lifetime ends, in epoch milliseconds on this machine's clock. */
  readonly expiresAt: number | undefined;
}

export interface Request<Body = unknown> extends Message<Body> {
  /** Aborts when the request's lifetime ends, and nobody waits for the reply any more. */
  readonly signal: AbortSignal;
}

/** Returns the reply's body. It may set the reply's other fields on `reply`. */
export type RequestHandler<Body = unknown, Reply = unknown> = (
  request: Request<Body>,
  reply: MessageOptions,
) => Reply | Promise<Reply>;

/** The message is acknowledged when this returns, and delivered again if it throws. */
export type MessageHandler<Body = unknown> = (message: Message<Body>) => unknown;

/** A running `respond` or `consume`. */
export interface Consumer extends AsyncDisposable {
  /** Settles when it has stopped: with the reason, if that was not a call to `close`. It never rejects. */
  readonly closed: Promise<HomewardError | undefined>;
  /** Takes no more messages, and resolves when the running handlers are done. A handler must not await it. */
  close(): Promise<void>;
}

export interface ClientStats {
  /** Replies that no call was waiting for: late ones, and second ones. */
  readonly lateReplies: number;
  /** Replies that were not sent, because their request's lifetime had run out. */
  readonly expiredReplies: number;
  readonly reconnects: number;
}

export interface Client extends AsyncDisposable {
  readonly connected: boolean;
  readonly stats: ClientStats;

  request<Reply = unknown, Body = unknown>(
    address: string,
    body: NoInfer<Body>,
    options?: RequestOptions<Body, Reply>,
  ): Promise<Message<Reply>>;

  respond<Body = unknown, Reply = unknown>(
    address: string,
    handler: RequestHandler<Body, NoInfer<Reply>>,
    options?: RespondOptions<Body, Reply>,
  ): Promise<Consumer>;

  /** Resolves, with the message's id, once the broker has accepted it. */
  send<Body = unknown>(
    address: string,
    body: NoInfer<Body>,
    options?: SendOptions<Body>,
  ): Promise<{ messageId: string }>;

  consume<Body = unknown>(
    address: string,
    handler: MessageHandler<Body>,
    options?: ConsumeOptions<Body>,
  ): Promise<Consumer>;

  /** Lets running handlers and sends finish, fails the calls that still wait, and disconnects. */
  close(): Promise<void>;
}

import { onTestFinished } from "vitest";
import {
  type Client,
  type ConnectOptions,
  connect,
  type Message,
  type RequestOptions,
  type RespondOptions,
} from "../../src/client/index.ts";

/** A client that lasts until the test ends. The tests cause failures on purpose, so it reports none. */
export async function clientOf(url: string, options: ConnectOptions = {}): Promise<Client> {
  const client = await connect(url, { ...options, onError: () => {} });
  onTestFinished(() => client.close());
  return client;
}

export function answer({ body }: Message): string {
  return `re: ${body}`;
}

export interface PatternCase {
  readonly name: string;
  request(replyQueue: string, order: string): RequestOptions;
  respond?(replyQueue: string): RespondOptions;
}

export const PATTERNS: readonly PatternCase[] = [
  { name: "MessageID on a temporary queue", request: () => ({}) },
  { name: "MessageID on a shared queue", request: (replyQueue) => ({ replyQueue }) },
  {
    name: "CorrelationID",
    request: (replyQueue, correlationId) => ({ pattern: "correlation-id", replyQueue, correlationId }),
    respond: (replyQueue) => ({ replyQueue }),
  },
  { name: "Mixed", request: (replyQueue, correlationId) => ({ replyQueue, correlationId }) },
  { name: "Temporary queue", request: () => ({ pattern: "temporary-queue" }) },
];

export const ORDERS = Array.from({ length: 10 }, (_, index) => `order-${index}`);

/** Makes all the calls at once, and gives the replies' bodies. */
export function placeOrders(client: Client, address: string, pattern: PatternCase): Promise<unknown[]> {
  const calls = ORDERS.map((order) => client.request(address, order, pattern.request(`${address}.replies`, order)));
  return Promise.all(calls.map(async (call) => (await call).body));
}

/** The array grows as messages come. */
export async function collect(client: Client, address: string, selector?: string): Promise<Message[]> {
  const messages: Message[] = [];
  await client.consume(address, (message) => messages.push(message), { selector });
  return messages;
}

export function bodiesOf(messages: readonly Message[]): unknown[] {
  return messages.map(({ body }) => body);
}

import { expect } from "vitest";
import { HomewardError } from "../../src/client/index.ts";
import type { BrokerOptions } from "../../src/server/index.ts";
import { VirtualBroker } from "./virtual-broker.ts";

/** A broker on virtual time, with a client on each side. */
export async function twoClients(options: BrokerOptions = {}) {
  const broker = new VirtualBroker(options);
  const { clock } = broker;
  const requestor = await broker.connect();
  const responder = await broker.connect();
  const [requestorPipe, responderPipe] = broker.pipes;
  return {
    broker,
    clock,
    requestor,
    responder,
    requestorPipe,
    responderPipe,
    request: (address, body, options?) => clock.until(requestor.request(address, body, options)),
    send: (address, body, options?) => clock.until(requestor.send(address, body, options)),
    respond: (address, handler, options?) => clock.until(responder.respond(address, handler, options)),
    consume: (address, handler, options?) => clock.until(responder.consume(address, handler, options)),
    /** The messages that the responder's side takes from a queue, from now on. */
    async collect(address, options?) {
      const messages = [];
      await clock.until(responder.consume(address, (message) => messages.push(message), options));
      await clock.pass();
      return messages;
    },
    /** Answers a request as an application without `respond` would: whenever it likes, and with no lifetime. */
    answer: ({ replyTo, correlationId, messageId }, body, options?) =>
      clock.until(responder.send(replyTo, body, { correlationId: correlationId ?? messageId, ...options })),
    sleep: (ms) => new Promise((resolve) => clock.after(ms, () => resolve(undefined))),
  };
}

/** Shows how a promise stands, so that a test can check that it has not settled yet. */
export function watch(promise) {
  const watched = { state: "pending", value: undefined, error: undefined };
  promise.then(
    (value) => Object.assign(watched, { state: "resolved", value }),
    (error) => Object.assign(watched, { state: "rejected", error }),
  );
  return watched;
}

/** A handler that holds each message until the test lets it go. */
export function heldHandler() {
  const held = [];
  const handler = (message) => new Promise((finish, fail) => held.push({ message, finish, fail }));
  return { held, handler };
}

export async function failureOf(promise) {
  const error = await promise.then(
    () => undefined,
    (error) => error,
  );
  expect(error).toBeInstanceOf(HomewardError);
  return error;
}

export const echo = ({ body }) => body;
export const bodiesOf = (messages) => messages.map(({ body }) => body);
export const range = (length) => Array.from({ length }, (_, index) => index);

export async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

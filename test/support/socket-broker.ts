import { once } from "node:events";
import { createServer } from "node:net";
import { onTestFinished } from "vitest";
import { type ConnectOptions, connect } from "../../src/client/index.ts";
import { type BrokerOptions, startBroker } from "../../src/server/index.ts";

/** A broker in this process, on free ports, until the test ends. */
export async function socketBroker(options: BrokerOptions = {}) {
  const broker = await startBroker({ port: 0, httpPort: 0, memory: options.data === undefined, ...options });
  onTestFinished(() => broker.close());
  const [url] = broker.urls;
  const get = async (path) => (await fetch(broker.httpUrl + path)).json();
  return {
    ...broker,
    url,
    port: portOf(url),
    get,
    connect: (options?: ConnectOptions) => clientOf(url, options),
    queue: async (name) => (await get("/api/queues")).find((queue) => queue.name === name),
  };
}

/** A client that is closed when the test ends. */
export async function clientOf(urls, options: ConnectOptions = {}) {
  const client = await connect(urls, { onError: () => {}, ...options });
  onTestFinished(() => client.close());
  return client;
}

export const portOf = (url) => Number(new URL(url).port);

/** A port that is held until the test ends, by a server that hangs up on everyone. */
export async function deadPort() {
  const server = createServer((socket) => socket.once("data", () => socket.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Takes `count` messages from a queue. */
export async function take(client, address, count = 1) {
  const messages = [];
  let onEnough = () => {};
  const enough = new Promise((resolve) => {
    onEnough = resolve;
  });
  const consumer = await client.consume(address, (message) => messages.push(message) === count && onEnough());
  await enough;
  await consumer.close();
  return messages;
}

import type { BrokerOptions } from "../../src/server/config/index.ts";
import { Peer } from "./peer.ts";
import { VirtualBroker } from "./virtual-broker.ts";

/** A new broker, with one scripted peer connected to it. */
export function scene(options: BrokerOptions = {}, peerOptions = {}) {
  const broker = new VirtualBroker(options);
  return { broker, clock: broker.clock, store: broker.store, peer: new Peer(broker, peerOptions) };
}

/** The same, with a sender on the queue `q`, which has these options. */
export function queueScene(queueOptions = {}, options: BrokerOptions = {}) {
  const parts = scene({ ...options, queues: { q: queueOptions, ...options.queues } });
  return { ...parts, sender: parts.peer.sender("q") };
}

export function times<T>(count: number, make: (index: number) => T) {
  return Array.from({ length: count }, (_, index) => make(index));
}

export function outcomes(sent: { outcome?: string }[]) {
  return sent.map(({ outcome }) => outcome);
}

export function persistent(body, fields = {}) {
  return { durable: true, body, ...fields };
}

/** The messages that wait in a queue, as a browser on a connection of its own sees them. */
export function browse(broker: VirtualBroker, queue = "q") {
  const peer = new Peer(broker, { heartbeats: false });
  const seen = peer.receiver(queue, { source: { distribution_mode: "copy" }, credit: 10_000 }).take();
  peer.close();
  return seen.map(({ message }) => message);
}

export function bodiesIn(broker: VirtualBroker, queue = "q") {
  return browse(broker, queue).map(({ body }) => body);
}

/** Each message's body, with its count of failed deliveries. */
export function counted(received: { message: { body: unknown; delivery_count: number } }[]) {
  return received.map(({ message }) => `${message.body}:${message.delivery_count}`);
}

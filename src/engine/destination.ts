import type { Envelope } from "../amqp/message/envelope.ts";
import type { Client } from "./client.ts";
import type { Queue } from "./queue/queue.ts";
import type { QueueSettings } from "./settings.ts";

/** What a message can be sent to: a queue, or a topic, which stands for the queues of its subscriptions. */
export interface Destination {
  /** Its canonical address. */
  readonly name: string;
  readonly temporary: boolean;
  readonly settings: QueueSettings;
  queuesFor(envelope: Envelope, sender: Client): readonly Queue[];
}

/** A message that a client has sent, and where to. */
export interface Posting {
  readonly sender: Client;
  readonly destination: Destination;
  readonly envelope: Envelope;
  readonly arrivedAtMs: number;
  /** The canonical address at which it expects a reply, if it is a request. */
  readonly replyTo: string | undefined;
  readonly reportTo: string | undefined;
}

export function wouldBeStored({ destination, envelope, sender }: Posting): boolean {
  return envelope.durable && destination.queuesFor(envelope, sender).some((queue) => queue.stores);
}

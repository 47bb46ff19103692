import type { Clock } from "../base/clock.ts";
import { Guard } from "./access/guard.ts";
import { Addresses } from "./addresses.ts";
import { type Beyond, NOWHERE } from "./beyond.ts";
import type { Client } from "./client.ts";
import type { Conversations } from "./conversations.ts";
import type { Destination } from "./destination.ts";
import { SYSTEM_PREFIX, UNDELIVERED } from "./names.ts";
import type { Queues } from "./queues.ts";
import { quote, Refusal } from "./refusal.ts";
import { DEFAULT_QUEUE_SETTINGS, type EngineSettings, type QueueSettings } from "./settings.ts";
import { Temporaries, type TemporaryKind, type TemporaryNode } from "./temporaries.ts";
import { Subscriptions } from "./topic/subscriptions.ts";
import { Topics } from "./topic/topics.ts";

export interface DirectoryOptions {
  readonly settings: EngineSettings;
  readonly queues: Queues;
  readonly conversations: Conversations;
  readonly clock: Clock;
  readonly nonce: () => string;
}

/** Everything on an engine that has an address, and who may use it. */
export class Directory {
  beyond: Beyond = NOWHERE;
  readonly addresses: Addresses;
  readonly queues: Queues;
  readonly topics: Topics;
  readonly subscriptions: Subscriptions;
  readonly temporaries: Temporaries;
  readonly guard: Guard;
  readonly #conversations: Conversations;
  readonly #temporarySettings: QueueSettings;

  constructor({ settings, queues, conversations, clock, nonce }: DirectoryOptions) {
    this.addresses = new Addresses(settings);
    this.#conversations = conversations;
    // It refuses when full, because blocking would let one requestor that reads nothing hold up its responder.
    this.#temporarySettings = { ...DEFAULT_QUEUE_SETTINGS, maxBytes: settings.maxTemporaryBytes };
    this.queues = queues;
    this.topics = new Topics(settings, () => this.beyond);
    this.subscriptions = new Subscriptions(settings, queues, this.topics);
    this.temporaries = new Temporaries({
      engine: settings.name,
      graceMs: settings.replyGraceMs,
      clock,
      nonce,
      createNode: (address, kind) => this.#createTemporary(address, kind),
    });
    this.guard = new Guard(this.addresses, this.temporaries);
  }

  canonical(address: string): string {
    return this.addresses.canonical(address);
  }

  /** Where a client's message for a canonical address goes. Permission comes first, so a refusal creates nothing. */
  destination(sender: Client, address: string): Destination | Refusal {
    return this.guard.check(sender, "send", address) ?? this.resolve(address);
  }

  resolve(address: string): Destination | Refusal {
    const home = this.addresses.homeOf(address);
    if (home !== undefined) return this.beyond.destination(address, home);
    if (address.startsWith(SYSTEM_PREFIX) && (address === UNDELIVERED || this.queues.find(address))) {
      return new Refusal("not-allowed", `only the broker sends to ${quote(address)}`);
    }
    return (this.topics.owns(address) ? this.topics : this.queues).resolve(address);
  }

  #createTemporary(address: string, kind: TemporaryKind): TemporaryNode {
    const queue = kind === "queue" ? this.queues.createTemporary(address, this.#temporarySettings) : undefined;
    if (queue === undefined) this.topics.createTemporary(address);
    return {
      onReclaimed: (): void => {
        if (queue) queue.evictConsumers("queue-reclaimed");
        else this.subscriptions.endAll(address);
      },
      delete: (): void => {
        if (queue) this.queues.delete(queue);
        else this.subscriptions.endAll(address);
        this.topics.deleteTemporary(address);
        this.#conversations.forgetQueue(address);
        this.guard.forget(address);
      },
    };
  }
}

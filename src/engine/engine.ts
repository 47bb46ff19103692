import type { Clock } from "../base/clock.ts";
import type { Selector } from "../selector/index.ts";
import type { Store } from "../store/store.ts";
import type { Client } from "./client.ts";
import { Conversations } from "./conversations.ts";
import { DropLog } from "./drops.ts";
import { Journal } from "./journal.ts";
import { Losses } from "./losses.ts";
import { Producer } from "./producer.ts";
import type { Consumer, Recipient } from "./queue/consumer.ts";
import { Queues } from "./queues.ts";
import { Refusal } from "./refusal.ts";
import { Router } from "./router.ts";
import type { EngineSettings } from "./settings.ts";
import { TemporaryQueues } from "./temporary-queues.ts";

/** All that an engine knows of the world. */
export interface EnginePorts {
  readonly clock: Clock;
  /** Undefined for an engine that stores nothing. */
  readonly store: Store | undefined;
  /** Text that nobody can guess, always of one length, without "." or "@". */
  readonly nonce: () => string;
  readonly onStoreFailure: (error: Error) => void;
}

export interface QueueSummary {
  readonly name: string;
  readonly engine: string;
  readonly depth: number;
  readonly consumers: number;
  readonly temporary: boolean;
}

/** One named broker instance. It puts the parts together, and is the door through which protocols reach them. */
export class Engine {
  readonly settings: EngineSettings;
  readonly drops: DropLog;
  readonly conversations = new Conversations();
  readonly temporaryQueues: TemporaryQueues;
  readonly #journal: Journal | undefined;
  readonly #queues: Queues;
  readonly #router: Router;

  constructor(settings: EngineSettings, { clock, store, nonce, onStoreFailure }: EnginePorts) {
    const { conversations } = this;
    this.settings = settings;
    this.drops = new DropLog(settings.name, clock);
    this.#journal = store && new Journal(store, clock, onStoreFailure);
    const losses = new Losses({ drops: this.drops, conversations, clock, queues: () => this.#queues });
    const queues = new Queues(settings, this.#journal, clock, losses);
    this.#queues = queues;
    this.#router = new Router({ queues, conversations, losses, clock });
    const [engine, graceMs] = [settings.name, settings.replyGraceMs];
    this.temporaryQueues = new TemporaryQueues({ engine, graceMs, queues, conversations, clock, nonce });
  }

  /** Why persistent messages cannot be accepted, if they cannot. */
  get storeFailure(): Error | undefined {
    return this.#journal?.failure;
  }

  openProducer(address: string | undefined): Producer | Refusal {
    // A client that reconnects restores all of its producers or none, so one whose requestor has gone must not be
    // refused. Its messages are.
    if (address !== undefined && !this.temporaryQueues.couldHaveIssued(address)) {
      const destination = this.#router.destination(address);
      if (destination instanceof Refusal) return destination;
    }
    return new Producer(this.#router, address, this.settings.maxMessageBytes);
  }

  openConsumer(client: Client, address: string, selector: Selector | undefined, to: Recipient): Consumer | Refusal {
    const queue = this.#queues.resolve(address);
    if (queue instanceof Refusal) return queue;
    if (queue.temporary && !this.temporaryQueues.isHeldBy(queue, client)) {
      return new Refusal("not-owner", `only the connection that created "${queue.name}" may consume from it`);
    }
    return queue.subscribe(to, selector);
  }

  summarizeQueues(): QueueSummary[] {
    return Array.from(this.#queues.all(), ({ name, depth, consumerCount, temporary }) => ({
      name,
      engine: this.settings.name,
      depth,
      consumers: consumerCount,
      temporary,
    }));
  }

  /** Call once every client has gone. `stopped` runs when the last commit is done, and the store may be closed. */
  stop(stopped: () => void): void {
    this.temporaryQueues.stop();
    this.#afterCommit(() => {
      for (const queue of this.#queues.all()) queue.stop();
      this.#afterCommit(stopped);
    });
  }

  #afterCommit(action: () => void): void {
    if (this.#journal) this.#journal.afterCommit(() => action());
    else action();
  }
}

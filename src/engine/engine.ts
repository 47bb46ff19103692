import type { Clock } from "../base/clock.ts";
import type { Store } from "../store/store.ts";
import type { Client } from "./client.ts";
import { ClientIds } from "./client-ids.ts";
import { Conversations } from "./conversations.ts";
import { Directory } from "./directory.ts";
import { DropLog } from "./drops.ts";
import { Journal } from "./journal.ts";
import { Losses } from "./losses.ts";
import { ROUTED_PREFIX } from "./names.ts";
import { Notes } from "./notes.ts";
import type { Queue } from "./queue/queue.ts";
import { Queues } from "./queues.ts";
import { Router } from "./router.ts";
import type { EngineSettings } from "./settings.ts";
import { Visit, type VisitOptions } from "./visit.ts";

/** All that an engine knows of the world. */
export interface EnginePorts {
  readonly clock: Clock;
  /** Undefined for an engine that stores nothing. */
  readonly store: Store | undefined;
  /** Text that nobody can guess, always of one length, without "." or "@". */
  readonly nonce: () => string;
  readonly onStoreFailure: (error: Error) => void;
}

/** What visits, and the engine's peers, work with. */
export interface EngineParts extends VisitOptions {
  readonly losses: Losses;
  readonly notes: Notes;
  readonly nonce: () => string;
}

export interface QueueSummary {
  readonly name: string;
  readonly engine: string;
  readonly depth: number;
  readonly consumers: number;
  readonly temporary: boolean;
}

/** One named broker instance. It puts the parts together; clients reach them through a `Visit`. */
export class Engine {
  readonly settings: EngineSettings;
  readonly drops: DropLog;
  readonly conversations = new Conversations();
  readonly clientIds = new ClientIds();
  readonly parts: EngineParts;
  readonly #journal: Journal | undefined;
  readonly #queues: Queues;

  constructor(settings: EngineSettings, { clock, store, nonce, onStoreFailure }: EnginePorts) {
    const { name, maxMessageBytes, maxTransactionBytes } = settings;
    const { conversations } = this;
    const drops = new DropLog(name, clock);
    const journal = store && new Journal(store, clock, onStoreFailure);
    const losses = new Losses({ drops, conversations, clock, directory: () => this.parts.directory });
    const queues = new Queues(settings, journal, clock, losses);
    const directory = new Directory({ settings, queues, conversations, clock, nonce });
    const router = new Router({ directory, conversations, losses, clock });
    this.settings = settings;
    this.drops = drops;
    this.#journal = journal;
    this.#queues = queues;
    this.parts = {
      directory,
      router,
      losses,
      notes: new Notes(journal),
      journal,
      clock,
      nonce,
      maxMessageBytes,
      maxTransactionBytes,
    };
  }

  /** Why persistent messages cannot be accepted, if they cannot. */
  get storeFailure(): Error | undefined {
    return this.#journal?.failure;
  }

  visit(client: Client): Visit {
    return new Visit(client, this.parts);
  }

  summarizeQueues(): QueueSummary[] {
    return [...this.#queues.all()].filter(isListed).map(({ name, depth, consumerCount, temporary }) => ({
      name: name.startsWith(ROUTED_PREFIX) ? name.slice(ROUTED_PREFIX.length) : name,
      engine: this.settings.name,
      depth,
      consumers: consumerCount,
      temporary,
    }));
  }

  /** Call once every client has gone. `stopped` runs when the last commit is done, and the store may be closed. */
  stop(stopped: () => void): void {
    this.parts.directory.temporaries.stop();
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

/** Outboxes belong with the routes, and another engine's queue is of interest only while it is used from here. */
function isListed({ name, isOutbox, depth, consumerCount }: Queue): boolean {
  return !isOutbox && (!name.startsWith(ROUTED_PREFIX) || depth + consumerCount > 0);
}

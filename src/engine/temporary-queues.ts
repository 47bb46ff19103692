import type { Clock, Timer } from "../base/clock.ts";
import type { Client } from "./client.ts";
import type { Conversations } from "./conversations.ts";
import { TEMPORARY_PREFIX } from "./names.ts";
import type { Queue } from "./queue/queue.ts";
import type { Queues } from "./queues.ts";

/** A connection's hold on a temporary queue. Once a later connection has reclaimed the queue, it does nothing. */
export interface Tenancy {
  readonly address: string;
  /** The owner is done: the queue goes, with its messages. */
  end(): void;
  /** The owner's connection was lost: the queue waits for it. */
  suspend(): void;
}

type Occupancy =
  | { readonly phase: "held"; readonly client: Client; readonly onReclaimed: () => void }
  | { readonly phase: "waiting"; readonly grace: Timer }
  | { readonly phase: "gone" };

interface Temporary {
  readonly queue: Queue;
  readonly owner: string;
  readonly claim: string;
  occupancy: Occupancy;
}

export interface TemporaryQueuesOptions {
  readonly engine: string;
  readonly graceMs: number;
  readonly queues: Queues;
  readonly conversations: Conversations;
  readonly clock: Clock;
  readonly nonce: () => string;
}

/** Who owns each temporary queue, and how an owner gets its queue back after a lost connection. */
export class TemporaryQueues {
  readonly #options: TemporaryQueuesOptions;
  readonly #prefix: string;
  readonly #byAddress = new Map<string, Temporary>();
  readonly #byClaim = new Map<string, Temporary>();

  constructor(options: TemporaryQueuesOptions) {
    this.#options = options;
    this.#prefix = `${TEMPORARY_PREFIX}${options.engine}.`;
  }

  /** A new queue, or the one that the same user and client id asked for under `label` on an earlier connection. */
  acquire(client: Client, label: string, onReclaimed: () => void): Tenancy {
    const owner = JSON.stringify([client.user, client.clientId]);
    const temporary = this.#reclaim(client, owner, label) ?? this.#create(owner, label);
    const held: Occupancy = { phase: "held", client, onReclaimed };
    temporary.occupancy = held;
    return {
      address: temporary.queue.name,
      end: (): void => {
        if (temporary.occupancy === held) this.#delete(temporary);
      },
      suspend: (): void => {
        if (temporary.occupancy === held) this.#awaitOwner(temporary);
      },
    };
  }

  isHeldBy(queue: Queue, client: Client): boolean {
    const occupancy = this.#byAddress.get(queue.name)?.occupancy;
    return occupancy?.phase === "held" && occupancy.client === client;
  }

  /** Whether an address looks like one of ours, though its queue may be long gone. */
  couldHaveIssued(address: string): boolean {
    return address.startsWith(this.#prefix) && address.length === this.#prefix.length + this.#options.nonce().length;
  }

  stop(): void {
    for (const temporary of this.#byAddress.values()) this.#delete(temporary);
  }

  #create(owner: string, label: string): Temporary {
    const queue = this.#options.queues.createTemporary(this.#prefix + this.#options.nonce());
    const temporary: Temporary = { queue, owner, claim: owner + label, occupancy: { phase: "gone" } };
    this.#byAddress.set(queue.name, temporary);
    this.#byClaim.set(temporary.claim, temporary);
    return temporary;
  }

  #reclaim(client: Client, owner: string, label: string): Temporary | undefined {
    // Most clients repeat their label. Qpid JMS ends its new one with the old address.
    const temporary = this.#byClaim.get(owner + label) ?? this.#byAddress.get(label.slice(label.indexOf(this.#prefix)));
    if (temporary?.owner !== owner || this.isHeldBy(temporary.queue, client)) return undefined;
    const before = temporary.occupancy;
    temporary.occupancy = { phase: "gone" };
    if (before.phase === "waiting") before.grace.cancel();
    // The owner may notice a dead connection before we do.
    temporary.queue.evictConsumers("queue-reclaimed");
    if (before.phase === "held") before.onReclaimed();
    return temporary;
  }

  #awaitOwner(temporary: Temporary): void {
    const { graceMs, clock } = this.#options;
    if (graceMs === 0) this.#delete(temporary);
    else temporary.occupancy = { phase: "waiting", grace: clock.after(graceMs, () => this.#delete(temporary)) };
  }

  #delete(temporary: Temporary): void {
    const { queue, claim, occupancy } = temporary;
    if (occupancy.phase === "waiting") occupancy.grace.cancel();
    temporary.occupancy = { phase: "gone" };
    this.#byAddress.delete(queue.name);
    if (this.#byClaim.get(claim) === temporary) this.#byClaim.delete(claim);
    this.#options.queues.delete(queue);
    this.#options.conversations.forgetQueue(queue.name);
  }
}

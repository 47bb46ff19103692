import type { Clock, Timer } from "../base/clock.ts";
import type { Client } from "./client.ts";
import { TEMPORARY_PREFIX } from "./names.ts";

export type TemporaryKind = "queue" | "topic";

/** The queue or topic itself. */
export interface TemporaryNode {
  /** Its consumers belong to a connection that is dead. */
  onReclaimed(): void;
  delete(): void;
}

/** A connection's hold on a temporary address. Once a later connection has reclaimed that, it does nothing. */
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
  readonly address: string;
  readonly node: TemporaryNode;
  readonly user: string | undefined;
  readonly owner: string;
  readonly claim: string;
  occupancy: Occupancy;
}

export interface TemporariesOptions {
  readonly engine: string;
  readonly graceMs: number;
  readonly clock: Clock;
  readonly nonce: () => string;
  readonly createNode: (address: string, kind: TemporaryKind) => TemporaryNode;
}

/** Who owns each temporary queue and topic, and how an owner gets one back after a lost connection. */
export class Temporaries {
  readonly #options: TemporariesOptions;
  readonly #prefix: string;
  readonly #byAddress = new Map<string, Temporary>();
  readonly #byClaim = new Map<string, Temporary>();

  constructor(options: TemporariesOptions) {
    this.#options = options;
    this.#prefix = `${TEMPORARY_PREFIX}${options.engine}.`;
  }

  /** A new address, or the one that the same user and client id asked for under `label` on an earlier connection. */
  acquire(client: Client, label: string, kind: TemporaryKind, onReclaimed: () => void): Tenancy {
    const owner = JSON.stringify([client.user, client.clientId]);
    const temporary = this.#reclaim(client, owner, label) ?? this.#create(client, owner, label, kind);
    const held: Occupancy = { phase: "held", client, onReclaimed };
    temporary.occupancy = held;
    return {
      address: temporary.address,
      end: (): void => {
        if (temporary.occupancy === held) this.#delete(temporary);
      },
      suspend: (): void => {
        if (temporary.occupancy === held) this.#awaitOwner(temporary);
      },
    };
  }

  has(address: string): boolean {
    return this.#byAddress.has(address);
  }

  isAnotherUsers(address: string, user: string | undefined): boolean {
    const temporary = this.#byAddress.get(address);
    return temporary !== undefined && temporary.user !== user;
  }

  isHeldBy(address: string, client: Client): boolean {
    const occupancy = this.#byAddress.get(address)?.occupancy;
    return occupancy?.phase === "held" && occupancy.client === client;
  }

  /** Whether an address looks like one of ours, though its queue may be long gone. */
  couldHaveIssued(address: string): boolean {
    return address.startsWith(this.#prefix) && address.length === this.#prefix.length + this.#options.nonce().length;
  }

  stop(): void {
    for (const temporary of this.#byAddress.values()) this.#delete(temporary);
  }

  #create({ user }: Client, owner: string, label: string, kind: TemporaryKind): Temporary {
    const address = this.#prefix + this.#options.nonce();
    const node = this.#options.createNode(address, kind);
    const temporary: Temporary = { address, node, user, owner, claim: owner + label, occupancy: { phase: "gone" } };
    this.#byAddress.set(address, temporary);
    this.#byClaim.set(temporary.claim, temporary);
    return temporary;
  }

  #reclaim(client: Client, owner: string, label: string): Temporary | undefined {
    // Most clients repeat their label. Qpid JMS ends its new one with the old address.
    const temporary = this.#byClaim.get(owner + label) ?? this.#byAddress.get(label.slice(label.indexOf(this.#prefix)));
    if (temporary?.owner !== owner || this.isHeldBy(temporary.address, client)) return undefined;
    const before = temporary.occupancy;
    temporary.occupancy = { phase: "gone" };
    if (before.phase === "waiting") before.grace.cancel();
    // The owner may notice a dead connection before we do.
    temporary.node.onReclaimed();
    if (before.phase === "held") before.onReclaimed();
    return temporary;
  }

  #awaitOwner(temporary: Temporary): void {
    const { graceMs, clock } = this.#options;
    if (graceMs === 0) this.#delete(temporary);
    else temporary.occupancy = { phase: "waiting", grace: clock.after(graceMs, () => this.#delete(temporary)) };
  }

  #delete(temporary: Temporary): void {
    const { address, node, claim, occupancy } = temporary;
    if (occupancy.phase === "waiting") occupancy.grace.cancel();
    temporary.occupancy = { phase: "gone" };
    this.#byAddress.delete(address);
    if (this.#byClaim.get(claim) === temporary) this.#byClaim.delete(claim);
    node.delete();
  }
}

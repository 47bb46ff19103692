import type { Clock, Timer } from "../../base/clock.ts";
import type { Client } from "../client.ts";
import type { Deeds, TemporaryKind } from "./deeds.ts";

/** The queue or topic itself. */
export interface TemporaryNode {
  /** Its consumers belong to a connection that is dead. */
  onReclaimed(): void;
  delete(): void;
  /** Set where its home is another engine, which then does the waiting for a lost owner. */
  leave?(): void;
}

/** A hold on a temporary address. Once a later connection has reclaimed that, it does nothing. */
export interface Tenancy {
  readonly address: string;
  /** The owner is done: the queue goes, with its messages. */
  end(): void;
  /** The owner's connection was lost, or moved: the queue waits for it. */
  suspend(): void;
}

interface Holder {
  readonly client: Client;
  readonly onReclaimed: () => void;
}

interface Temporary {
  readonly address: string;
  readonly node: TemporaryNode;
  /** Known only where and when it was made. */
  readonly origin: { readonly user: string | undefined; readonly claim: string } | undefined;
  holder: Holder | undefined;
  /** How many holds other engines have on it for its owner. */
  lodgers: number;
  grace: Timer | undefined;
}

export interface TemporariesOptions {
  readonly deeds: Deeds;
  readonly graceMs: number;
  readonly clock: Clock;
  /** Undefined for an address that cannot be had on this engine. */
  createNode(address: string, kind: TemporaryKind): TemporaryNode | undefined;
}

/** Who owns each temporary queue and topic, and how an owner gets one back, here or on another engine. */
export class Temporaries {
  readonly #options: TemporariesOptions;
  readonly #byAddress = new Map<string, Temporary>();
  readonly #byClaim = new Map<string, Temporary>();
  readonly #holdsEarlierUntilMs: number;

  constructor(options: TemporariesOptions) {
    this.#options = options;
    this.#holdsEarlierUntilMs = options.clock.now() + options.graceMs;
  }

  /** A new address, or the one that the same user and client id had under `label` on an earlier connection. */
  acquire(client: Client, label: string, kind: TemporaryKind, onReclaimed: () => void): Tenancy {
    const owner = JSON.stringify([client.user, client.clientId]);
    const origin = { user: client.user, claim: owner + label };
    const temporary =
      this.#reclaim(client, owner, label, kind) ??
      (this.#create(this.#options.deeds.issue(owner, kind), kind, origin) as Temporary);
    const holder = { client, onReclaimed };
    temporary.holder = holder;
    temporary.grace?.cancel();
    return {
      address: temporary.address,
      end: (): void => {
        if (temporary.holder === holder) this.#delete(temporary);
      },
      suspend: (): void => {
        if (temporary.holder !== holder) return;
        temporary.holder = undefined;
        this.#onHoldGone(temporary);
      },
    };
  }

  /** Keeps a queue for an owner that is on another engine, until the function that it returns is called. */
  lodge(address: string): () => void {
    const temporary = this.#byAddress.get(address) ?? (this.#create(address, "queue") as Temporary);
    temporary.lodgers++;
    temporary.grace?.cancel();
    return () => {
      temporary.lodgers--;
      this.#onHoldGone(temporary);
    };
  }

  /** Its owner, on another engine, is done with it. */
  end(address: string): void {
    const temporary = this.#byAddress.get(address);
    if (temporary) this.#delete(temporary);
  }

  /** A reply may come before the owner of a queue that this engine had before it started. */
  holdIfEarlier(address: string): void {
    const { deeds, clock } = this.#options;
    const leftMs = this.#byAddress.has(address) ? 0 : this.#holdsEarlierUntilMs - clock.now();
    if (leftMs > 0 && deeds.isQueueOfEarlierRun(address))
      this.#awaitOwner(this.#create(address, "queue") as Temporary, leftMs);
  }

  has(address: string): boolean {
    return this.#byAddress.has(address);
  }

  /** Undefined unless it was made on this engine, in this run. */
  makerOf(address: string): { readonly user: string | undefined } | undefined {
    return this.#byAddress.get(address)?.origin;
  }

  isHeldBy(address: string, client: Client): boolean {
    return this.#byAddress.get(address)?.holder?.client === client;
  }

  couldHaveIssued(address: string): boolean {
    return this.#options.deeds.looksOurs(address);
  }

  stop(): void {
    for (const temporary of this.#byAddress.values()) this.#delete(temporary);
  }

  #create(address: string, kind: TemporaryKind, origin?: Temporary["origin"]): Temporary | undefined {
    const node = this.#options.createNode(address, kind);
    if (node === undefined) return undefined;
    const temporary: Temporary = { address, node, origin, holder: undefined, lodgers: 0, grace: undefined };
    this.#byAddress.set(address, temporary);
    if (origin) this.#byClaim.set(origin.claim, temporary);
    return temporary;
  }

  /** Most clients repeat their label. Qpid JMS, and our own client, end their new one with the old address. */
  #reclaim(client: Client, owner: string, label: string, kind: TemporaryKind): Temporary | undefined {
    const { deeds, graceMs } = this.#options;
    const address = this.#byClaim.get(owner + label)?.address ?? deeds.claimedIn(label, owner, kind);
    if (address === undefined || this.isHeldBy(address, client)) return undefined;
    const temporary = this.#byAddress.get(address);
    if (temporary === undefined) return graceMs > 0 ? this.#create(address, kind) : undefined;

    // The owner may notice a dead connection before we do.
    const before = temporary.holder;
    temporary.holder = undefined;
    if (before) temporary.node.onReclaimed();
    before?.onReclaimed();
    return temporary;
  }

  #onHoldGone(temporary: Temporary): void {
    if (temporary.holder !== undefined || temporary.lodgers > 0 || !this.#exists(temporary)) return;
    if (temporary.node.leave) {
      this.#byAddress.delete(temporary.address);
      temporary.node.leave();
    } else {
      this.#awaitOwner(temporary, this.#options.graceMs);
    }
  }

  #awaitOwner(temporary: Temporary, graceMs: number): void {
    if (graceMs === 0) this.#delete(temporary);
    else temporary.grace = this.#options.clock.after(graceMs, () => this.#delete(temporary));
  }

  #exists(temporary: Temporary): boolean {
    return this.#byAddress.get(temporary.address) === temporary;
  }

  #delete(temporary: Temporary): void {
    const { address, node, origin, grace } = temporary;
    grace?.cancel();
    temporary.holder = undefined;
    this.#byAddress.delete(address);
    if (origin && this.#byClaim.get(origin.claim) === temporary) this.#byClaim.delete(origin.claim);
    node.delete();
  }
}

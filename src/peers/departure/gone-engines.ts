import type { Timer } from "../../base/clock.ts";
import type { Delivery, PeeringApi, Queue } from "../../engine/index.ts";
import type { Routes } from "../link/routes.ts";
import type { Outbox } from "../outbox/outbox.ts";
import type { OutboxReceivers } from "../outbox/outbox-receivers.ts";
import { readPeerHeader } from "../protocol/peer-header.ts";
import type { RemoteQueueProxies } from "../remote-consume/remote-queue-proxies.ts";
import type { RoutingTable } from "../routing/routing-table.ts";
import { GoneEngineRouter, type GoneEngineRouterOptions, removedRefusal } from "./gone-engine-router.ts";
import { OutboxTransfer } from "./outbox-transfer.ts";

const SWEEP_MS = 100;

export interface GoneEnginesOptions extends GoneEngineRouterOptions {
  readonly peering: PeeringApi;
  readonly routingTable: RoutingTable;
  readonly routes: Routes;
  readonly receivers: OutboxReceivers;
  readonly proxies: RemoteQueueProxies;
}

interface Emptying {
  readonly transfer: OutboxTransfer;
  /** The engine that is gone: the outbox's home, or a hop on the way there. */
  readonly gone: string;
  readonly endDetour: (() => void) | undefined;
}

/** Clears this engine of the engines that are gone for good: those removed from its cluster, and forgotten ones outside. */
export class GoneEngines {
  readonly #options: GoneEnginesOptions;
  readonly #redirection: GoneEngineRouter;
  readonly #emptying = new Map<Outbox, Emptying>();
  readonly #forgotten = new Set<string>();
  #removed: ReadonlySet<string> = new Set();
  #sweep: Timer | undefined;
  #stopped = false;

  constructor(options: GoneEnginesOptions) {
    this.#options = options;
    this.#redirection = new GoneEngineRouter(options);
  }

  has(engine: string): boolean {
    return this.#removed.has(engine) || this.#forgotten.has(engine);
  }

  /** How many messages have yet to leave the outboxes to or through a gone engine. */
  leftFor(engine: string): number {
    const outboxes = [...this.#emptying].flatMap(([outbox, { gone }]) => (gone === engine ? outbox : []));
    return outboxes.reduce((sum, { queue }) => sum + queue.depthWithCommitting, 0);
  }

  /** Dead-letters what waits for an engine outside the cluster. It is known again if a path ever leads to it. */
  forget(engine: string): void {
    this.#forgotten.add(engine);
    this.#clear([engine]);
  }

  onDefinitions(): void {
    const before = this.#removed;
    this.#removed = new Set(this.#options.peering.definitions.departures.successors.keys());
    this.#endWhere((_, gone) => !this.has(gone));
    const added = [...this.#removed].filter((engine) => !before.has(engine));
    if (added.length > 0) this.#clear(added);
  }

  /** Call before the outboxes are updated. */
  onPathsChanged(): void {
    for (const engine of this.#forgotten) {
      if (this.#options.routingTable.find(engine) === undefined) continue;
      this.#forgotten.delete(engine);
      this.#endWhere((_, gone) => gone === engine);
    }
  }

  /** A message may still be put in an outbox for a gone engine, such as one that a consumer here gives back. */
  onOutboxCreated(outbox: Outbox): void {
    if (this.has(outbox.id.home)) this.#options.peering.clock.atEndOfTurn(() => this.#empty(outbox));
  }

  stop(): void {
    this.#stopped = true;
    this.#sweep?.cancel();
    this.#endWhere(() => true);
  }

  #clear(engines: readonly string[]): void {
    const { routingTable, routes, receivers, proxies, outboxes } = this.#options;
    for (const engine of engines) {
      routes.forget(engine);
      routingTable.forget(engine);
      // A forgotten engine that returns after all may send its messages again, and they must still be recognised.
      if (this.#removed.has(engine)) receivers.forget(engine);
      proxies.onHomeGone(engine, this.#removed.has(engine) ? undefined : removedRefusal(engine));
    }
    for (const outbox of outboxes.all()) outbox.update();
    // A message that goes back to its queue is older than any that was never there.
    const rankOf = ({ id }: Outbox): number => (id.kind === "demand" || id.kind === "return" ? 0 : 1);
    for (const outbox of [...outboxes.all()].sort((a, b) => rankOf(a) - rankOf(b))) this.#empty(outbox);
  }

  #empty(outbox: Outbox): void {
    const { peering } = this.#options;
    const { id, queue } = outbox;
    const gone = [id.home, ...outbox.hops].find((engine) => this.has(engine));
    if (gone === undefined || this.#stopped || outbox.stopped || this.#emptying.has(outbox)) return;
    const transfer = new OutboxTransfer({
      outbox,
      journal: peering.commits,
      admits: (sequence) => this.#isStranded(outbox, gone, sequence),
      take: (delivery) => this.#take(delivery, outbox, gone),
    });
    // New sends to that queue go behind those that wait here, or they would overtake them.
    const isOrdered = id.kind === "queue" && !id.foreign && this.#removed.has(id.home) && !outbox.isEmpty;
    const endDetour = isOrdered ? peering.detour(`${id.subject}@${id.home}`, queue) : undefined;
    this.#emptying.set(outbox, { transfer, gone, endDetour });
    transfer.start();
    this.#sweepLater();
  }

  /** A message for a removed engine that was transmitted to another stays with that one, which may have taken it. */
  #isStranded(outbox: Outbox, gone: string, sequence: number): boolean {
    if (gone !== outbox.id.home) return outbox.wasSentTo(gone, sequence);
    return this.#forgotten.has(gone) || !outbox.hops.some((hop) => !this.has(hop) && outbox.wasSentTo(hop, sequence));
  }

  #take(delivery: Delivery, outbox: Outbox, gone: string): Queue | undefined {
    const successor = this.#options.peering.definitions.departures.successors.get(gone);
    if (successor === undefined) return this.#redirection.toDeadLetters(delivery, outbox.id, gone);
    if (gone === outbox.id.home) return this.#redirection.toSuccessor(delivery, outbox.id, successor);
    // It needs a new sequence, since the next hop has taken later ones, and would drop it as a duplicate.
    outbox.put(delivery.message, readPeerHeader(delivery.peerHeader ?? ""));
    return undefined;
  }

  #sweepLater(): void {
    const { peering, outboxes } = this.#options;
    this.#sweep ??= peering.clock.after(SWEEP_MS, () => {
      this.#sweep = undefined;
      const isDone = (outbox: Outbox, gone: string): boolean =>
        gone === outbox.id.home ? outbox.isEmpty : !outbox.holdsSentTo(gone);
      for (const outbox of this.#endWhere(isDone)) {
        if (this.has(outbox.id.home)) outboxes.retire(outbox);
        else outbox.forgetHops((hop) => this.has(hop));
      }
      if (this.#emptying.size > 0) this.#sweepLater();
    });
  }

  #endWhere(isEnded: (outbox: Outbox, gone: string) => boolean): Outbox[] {
    const ended = [...this.#emptying].filter(([outbox, { gone }]) => isEnded(outbox, gone));
    for (const [outbox, { transfer, endDetour }] of ended) {
      transfer.stop();
      endDetour?.();
      this.#emptying.delete(outbox);
    }
    return ended.map(([outbox]) => outbox);
  }
}

import type { Clock } from "../../base/clock.ts";
import type { InterestChanges } from "../protocol/interest-messages.ts";
import type { RoutingTable } from "../routing/routing-table.ts";
import type { InterestLink, InterestLinkListener } from "./interest-link.ts";
import type { InterestTable } from "./interest-table.ts";
import type { LocalInterest } from "./local-interest.ts";
import type { RemoteInterests } from "./remote-interests.ts";

export interface InterestExchangeOptions {
  readonly routingTable: RoutingTable;
  readonly local: LocalInterest;
  readonly remote: RemoteInterests;
  readonly clock: Clock;
  linkTo(neighbour: string): InterestLink | undefined;
}

/** How far an engine's own interest table has got. */
export interface InterestPosition {
  readonly run: string;
  readonly version: number;
}

interface Source {
  readonly link: InterestLink;
  readonly feed: number;
  readonly run: string;
  readonly waiters: Set<{ readonly version: number; readonly done: () => void }>;
}

/**
 * Follows each reachable engine's interests at the next hop to it, so that a change crosses each link of the tree of
 * paths once. A new hop, link or run begins with the whole table.
 */
export class InterestExchange implements InterestLinkListener {
  readonly #options: InterestExchangeOptions;
  readonly #sources = new Map<string, Source>();
  readonly #incomplete = new Set<string>();
  readonly #unflushed = new Set<InterestLink>();

  constructor(options: InterestExchangeOptions) {
    this.#options = options;
  }

  /** The reachable engines whose tables are still on their way, and which may therefore want any topic. */
  get incomplete(): ReadonlySet<string> {
    return this.#incomplete;
  }

  get position(): InterestPosition {
    return { run: this.#options.routingTable.self.run, version: this.#options.local.version };
  }

  /** Calls back once this engine has that much of another's table, or no longer follows it where it did. */
  whenReached(engine: string, { run, version }: InterestPosition, done: () => void): void {
    const source = this.#sources.get(engine);
    if (source?.run !== run || (this.#options.remote.tableOf(engine).version ?? -1) >= version) done();
    else source.waiters.add({ version, done });
  }

  onPathsChanged(): void {
    const { routingTable, remote, linkTo } = this.#options;
    for (const engine of new Set([...this.#sources.keys(), ...routingTable.reachableEngines()])) {
      const [before, advert] = [this.#sources.get(engine), routingTable.find(engine)];
      const link = advert && linkTo(advert.path[0] as string);
      if (before?.link === link && before?.run === advert?.run) continue;
      before?.link.unfollow(engine);
      remote.tableOf(engine).version = undefined;
      if (advert && link) {
        this.#sources.set(engine, { link, feed: link.follow(engine), run: advert.run, waiters: new Set() });
        this.#incomplete.add(engine);
      } else {
        this.#sources.delete(engine);
        this.#incomplete.delete(engine);
      }
      for (const { done } of before?.waiters ?? []) done();
    }
  }

  tableOf(engine: string): InterestTable | undefined {
    const { routingTable, local, remote } = this.#options;
    if (engine === routingTable.self.name) return local.table;
    return routingTable.knows(engine) ? remote.tableOf(engine) : undefined;
  }

  onChanges(link: InterestLink, changes: InterestChanges): void {
    const { engine, feed, version } = changes;
    const source = this.#sources.get(engine);
    if (source?.link !== link || source.feed !== feed) return;
    this.#options.remote.apply(changes);
    if (version === undefined) {
      this.#incomplete.add(engine);
      return;
    }
    this.#incomplete.delete(engine);
    // The waiters are in the order of their versions.
    for (const waiter of source.waiters) {
      if (waiter.version > version) break;
      source.waiters.delete(waiter);
      waiter.done();
    }
  }

  /** The changes of one turn share a message. */
  onPending(link: InterestLink): void {
    if (this.#unflushed.size === 0) this.#options.clock.atEndOfTurn(() => this.#flush());
    this.#unflushed.add(link);
  }

  #flush(): void {
    const links = [...this.#unflushed];
    this.#unflushed.clear();
    for (const link of links) link.flush();
  }
}

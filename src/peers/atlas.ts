import type { Clock } from "../base/clock.ts";
import { flag, listOf, optional, record, type ShapeOf, text } from "../base/shapes.ts";
import type { Notes } from "../engine/notes.ts";
import { quote } from "../engine/refusal.ts";
import { parseStored } from "../store/damaged-record.ts";

/** One that is `inner` concerns no global topic, and is not told outside the cluster. */
const interest = record({ topic: text, durable: flag, inner: optional(flag) });
const advert = record({
  name: text,
  /** Lasts as long as the engine's store, and tells two engines of one name apart. */
  identity: text,
  /** New at each start. */
  run: text,
  /** The engines on the way from the one that advertises it, ending with itself. Empty for the advertiser. */
  path: listOf(text),
  interests: listOf(interest),
  /** Told only within a cluster. It is newer than what the directory says, and known while that is down. */
  whereabouts: optional(record({ url: text, takesClients: flag, isDraining: flag })),
});
export const adverts = listOf(advert);

export type Interest = ShapeOf<typeof interest>;
export type Advert = ShapeOf<typeof advert>;
export type Whereabouts = NonNullable<Advert["whereabouts"]>;
export type Identity = Pick<Advert, "name" | "identity" | "run">;

/** What is kept of an engine while no path leads to it. */
interface Memory {
  readonly lastHop?: string | undefined;
  readonly interests: readonly Interest[];
  readonly lostAtMs?: number;
}

const storedMemory = record({ lastHop: optional(text), interests: listOf(interest) });

export function readMemory(engine: string, note: string): Memory {
  const { lastHop, interests } = parseStored(note, storedMemory, `the note on engine ${quote(engine)}`);
  return { lastHop, interests };
}

export interface AtlasOptions {
  readonly self: Identity;
  readonly maxHops: number;
  isFellow(engine: string): boolean;
  /** How long the subscribers of an unreachable engine are waited for, unless they are durable. */
  readonly graceMs: number;
  readonly notes: Notes;
  readonly clock: Clock;
}

export const ENGINE_NOTE = "engine:";
const MAX_KNOWN = 10_000;

/**
 * Which engines there are, and the way to each. Neighbours tell each other their whole paths, and a path that passes
 * through this engine is never taken, so there are no loops.
 */
export class Atlas {
  readonly self: Identity;
  readonly #options: AtlasOptions;
  readonly #heard = new Map<string, readonly Advert[]>();
  readonly #known = new Map<string, Memory>();
  #best = new Map<string, Advert>();

  constructor(options: AtlasOptions) {
    this.self = options.self;
    this.#options = options;
    for (const [name, note] of options.notes.under(ENGINE_NOTE)) this.#known.set(name, readMemory(name, note));
  }

  /** Messages for a known engine wait for a path. An address on any other is a mistake. */
  knows(name: string): boolean {
    return this.#known.has(name);
  }

  knownEngines(): Iterable<string> {
    return this.#known.keys();
  }

  /** An engine that the configuration names. It is forgotten when that no longer does. */
  expect(name: string): void {
    if (!this.knows(name)) this.#known.set(name, { interests: [] });
  }

  /** An engine that a message names as the home of its reply. The news of a path may be slower than the message. */
  learn(name: string): void {
    if (!this.knows(name) && this.#known.size < MAX_KNOWN) this.#remember(name, { interests: [] });
  }

  find(name: string): Advert | undefined {
    return this.#best.get(name);
  }

  nextHop(name: string): string | undefined {
    return this.#best.get(name)?.path[0];
  }

  /** The next hop or, while there is none, the one there last was. */
  likelyHop(name: string): string {
    return this.#known.get(name)?.lastHop ?? name;
  }

  interestsOf(name: string): readonly Interest[] {
    const { interests = [], lostAtMs = Infinity } = this.#known.get(name) ?? {};
    const isLongGone = this.#options.clock.now() - lostAtMs >= this.#options.graceMs;
    return isLongGone ? interests.filter(({ durable }) => durable) : interests;
  }

  /** In order of name. A table is sent whenever its text changes, and a change of order alone could circle for ever. */
  table(own: Pick<Advert, "interests" | "whereabouts">, isForFellow: boolean): Advert[] {
    const others = [...this.#best.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    const table = [{ ...this.self, path: [], ...own }, ...others];
    return isForFellow
      ? table
      : table.map((each) => ({
          ...each,
          whereabouts: undefined,
          interests: each.interests.filter(({ inner }) => !inner),
        }));
  }

  /** The first name that the table gives to another engine than the one we know by it. */
  clashIn(table: readonly Advert[]): string | undefined {
    const identityOf = (name: string): string | undefined =>
      (name === this.self.name ? this.self : this.find(name))?.identity;
    return table.find(({ name, identity }) => (identityOf(name) ?? identity) !== identity)?.name;
  }

  /** Takes a neighbour's latest table or, without one, notes that the link to it is down. */
  hear(neighbour: string, table: readonly Advert[] | undefined): void {
    if (table === undefined) this.#heard.delete(neighbour);
    else this.#heard.set(neighbour, table);
    const before = this.#best;
    this.#best = this.#shortestPaths(before);
    for (const { name, path, interests } of this.#best.values()) this.#remember(name, { lastHop: path[0], interests });
    for (const { name, path, interests } of before.values()) {
      if (!this.#best.has(name))
        this.#known.set(name, { lastHop: path[0], interests, lostAtMs: this.#options.clock.now() });
    }
  }

  /** Between paths of one length, the one in use stays, because a change of path can change the order of messages. */
  #shortestPaths(before: ReadonlyMap<string, Advert>): Map<string, Advert> {
    const { isFellow } = this.#options;
    const best = new Map<string, Advert>();
    for (const [neighbour, table] of this.#heard) {
      for (const heard of table) {
        const path = [neighbour, ...heard.path];
        if (path.length > this.#options.maxHops || path.includes(this.self.name) || path.at(-1) !== heard.name)
          continue;
        // What left the cluster on its way would come back as a stranger.
        if (isFellow(heard.name) && !path.every(isFellow)) continue;
        const shortest = best.get(heard.name)?.path.length ?? Infinity;
        const isInUse = before.get(heard.name)?.path[0] === neighbour;
        if (path.length < shortest || (path.length === shortest && isInUse)) best.set(heard.name, { ...heard, path });
      }
    }
    return best;
  }

  #remember(name: string, { lastHop, interests }: Memory): void {
    this.#known.set(name, { lastHop, interests });
    this.#options.notes.set(
      ENGINE_NOTE + name,
      JSON.stringify({ lastHop, interests: interests.filter(({ durable }) => durable) }),
    );
  }
}

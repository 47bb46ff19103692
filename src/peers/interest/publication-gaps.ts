import type { PeerMetadata } from "../../engine/index.ts";
import type { Gap } from "../protocol/adverts.ts";
import { GAP_PREFIX, readGapNote, subjectOf, writeGapNote } from "../protocol/interest-notes.ts";
import type { RoutingTable } from "../routing/routing-table.ts";

interface EngineGaps {
  readonly byTopic: Map<string, Gap>;
  /** The topics whose gaps were noted in the present outage, and so need no other. */
  readonly fresh: Set<string>;
}

/**
 * The persistent publications of this engine that subscribers on unreachable engines have missed. A gap is advertised
 * for as long as the subscribers that it concerns may exist.
 */
export class PublicationGaps {
  readonly #routingTable: RoutingTable;
  readonly #notes: PeerMetadata;
  readonly #byEngine = new Map<string, EngineGaps>();
  #count = 0;

  constructor(routingTable: RoutingTable, notes: PeerMetadata) {
    this.#routingTable = routingTable;
    this.#notes = notes;
    for (const [subject, note] of notes.under(GAP_PREFIX)) {
      const gap = readGapNote(subject, note);
      this.#of(gap.engine).byTopic.set(gap.topic, gap);
    }
  }

  all(): Gap[] {
    return [...this.#byEngine.values()].flatMap(({ byTopic }) => [...byTopic.values()]);
  }

  note(engine: string, topic: string): void {
    const run = this.#routingTable.lastRunOf(engine);
    if (run === undefined) return;
    const { byTopic, fresh } = this.#of(engine);
    if (fresh.has(topic)) return;
    const gap = { id: `${this.#routingTable.self.run}.${++this.#count}`, engine, run, topic };
    fresh.add(topic);
    byTopic.set(topic, gap);
    this.#notes.set(GAP_PREFIX + subjectOf(engine, topic), writeGapNote(gap));
  }

  remove(engine: string, topic: string): void {
    const gaps = this.#byEngine.get(engine);
    if (!gaps?.byTopic.delete(topic)) return;
    gaps.fresh.delete(topic);
    this.#notes.delete(GAP_PREFIX + subjectOf(engine, topic));
    if (gaps.byTopic.size === 0) this.#byEngine.delete(engine);
  }

  onPathsChanged(): void {
    for (const [engine, { byTopic, fresh }] of this.#byEngine) {
      const advert = this.#routingTable.find(engine);
      if (advert === undefined) continue;
      fresh.clear();
      for (const { run, topic } of byTopic.values()) if (run !== advert.run) this.remove(engine, topic);
    }
  }

  #of(engine: string): EngineGaps {
    const gaps = this.#byEngine.get(engine) ?? { byTopic: new Map(), fresh: new Set() };
    this.#byEngine.set(engine, gaps);
    return gaps;
  }
}

import type { Engine } from "../engine/engine.ts";
import { Arrivals } from "./arrivals.ts";
import { Atlas } from "./atlas.ts";
import { Border } from "./border.ts";
import { Borrowers } from "./demand/borrowers.ts";
import { Lenders } from "./demand/lenders.ts";
import { Departures } from "./departures.ts";
import { Inboxes } from "./forward/inboxes.ts";
import { Outbox } from "./forward/outbox.ts";
import { GlobalTopics } from "./global-topics.ts";
import { Routes } from "./links/routes.ts";
import { ReplyAddresses } from "./reply-addresses.ts";
import type { PeerLog, PeerSettings } from "./settings.ts";
import { type PeerStatus, statusOf } from "./status.ts";

/** Joins an engine to others. It only puts the parts together; docs/architecture.md says how they work. */
export class Peers {
  readonly routes: Routes;
  readonly #engine: Engine;
  readonly #settings: PeerSettings;
  readonly #atlas: Atlas;
  readonly #outbox: Outbox;
  readonly #lenders: Lenders;
  readonly #borrowers: Borrowers;
  #advertScheduled = false;

  constructor(engine: Engine, settings: PeerSettings, log: PeerLog) {
    const { parts, settings: own } = engine;
    const { directory, notes, clock, nonce } = parts;
    const identity = notes.get("identity") ?? nonce();
    notes.set("identity", identity);
    const self = { name: own.name, identity, run: nonce() };
    const atlas = new Atlas({ self, maxHops: settings.maxHops, graceMs: own.replyGraceMs, notes, clock });
    for (const home of own.homes.values()) atlas.expect(home);

    const topics = new GlobalTopics(own.topics, settings.routes, atlas);
    const replies = new ReplyAddresses(directory.addresses, notes, atlas);
    const border = new Border(own, directory.addresses, replies, atlas, settings.hasUsers);
    const routes = new Routes({
      atlas,
      settings,
      clock,
      log,
      table: () => JSON.stringify(atlas.table(topics.interestsOf(directory.subscriptions.all()))),
      onChange: () => this.#onPathsChanged(),
      onLane: (neighbour, link, remote) => inboxes.attach(neighbour, link, remote),
    });
    const outbox: Outbox = new Outbox({
      atlas,
      neighbours: routes.neighbours,
      queues: directory.queues,
      limits: settings.outbox,
      clock,
      nonce,
      labelFor: (message, lane) => departures.labelFor(message, lane),
    });
    const lenders = new Lenders({ parts, atlas, border, outbox, replies });
    const borrowers = new Borrowers({ parts, atlas, outbox, replies });
    const inboxes = new Inboxes(parts, new Arrivals({ parts, border, replies, outbox, topics, lenders, borrowers }));
    const onSubscriptionsChanged = (): void => void (topics.exist && this.#advertiseSoon());
    const departures = new Departures({
      settings: own,
      atlas,
      outbox,
      topics,
      replies,
      borrowers,
      onSubscriptionsChanged,
    });
    directory.beyond = departures;

    this.routes = routes;
    this.#engine = engine;
    this.#settings = settings;
    this.#atlas = atlas;
    this.#outbox = outbox;
    this.#lenders = lenders;
    this.#borrowers = borrowers;
  }

  start(): void {
    this.routes.start();
  }

  status(): PeerStatus {
    return statusOf(
      this.#atlas,
      this.#settings.routes,
      this.routes.states,
      this.#outbox.all(),
      this.#engine.parts.clock.now(),
    );
  }

  /** Call once the engine's clients have gone, and before the engine stops. */
  stop(): void {
    this.routes.stop();
    this.#lenders.stop();
    this.#borrowers.stop();
    for (const lane of this.#outbox.all()) lane.stop();
  }

  #onPathsChanged(): void {
    // Before any message takes a new path, the neighbours hear of the engines that it may name.
    this.routes.advertise();
    this.#lenders.onPathsChanged();
    for (const lane of this.#outbox.all()) lane.update();
    this.#borrowers.onPathsChanged();
  }

  #advertiseSoon(): void {
    if (this.#advertScheduled) return;
    this.#advertScheduled = true;
    this.#engine.parts.clock.atEndOfTurn(() => {
      this.#advertScheduled = false;
      this.routes.advertise();
    });
  }
}

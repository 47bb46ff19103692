import type { Clock } from "../../base/clock.ts";
import type { Backlog } from "./backlog.ts";
import type { Consumer } from "./consumer.ts";
import { Consumers } from "./consumers.ts";
import type { Entry } from "./entry.ts";
import type { Shelf } from "./shelf.ts";
import { Timetable } from "./timetable.ts";

/**
 * Brings a queue's entries and its consumers together. An entry that no consumer holds is here: in the backlog, or
 * delayed until a time.
 */
export class Dispatcher {
  readonly consumers = new Consumers();
  readonly #backlog: Backlog;
  readonly #shelf: Shelf | undefined;
  readonly #clock: Clock;
  readonly #timetable: Timetable;
  readonly #delayed = new Set<Entry>();
  readonly #onExpired: (entry: Entry) => void;
  #awaitingShelf = false;

  constructor(backlog: Backlog, shelf: Shelf | undefined, clock: Clock, onExpired: (entry: Entry) => void) {
    this.#backlog = backlog;
    this.#shelf = shelf;
    this.#clock = clock;
    this.#onExpired = onExpired;
    this.#timetable = new Timetable(clock, (entry) => {
      this.withdraw(entry);
      this.offerAgain(entry, 0);
    });
  }

  /** Hands a new entry to a consumer, or keeps it for one. Returns whether it was kept. */
  offer(entry: Entry): boolean {
    const fields = this.#backlog.fieldsOf(entry);
    const taker = this.consumers.takerOf(entry, fields);
    if (taker !== undefined && this.#mayDeliver(entry)) {
      this.#deliver(entry, taker);
      return false;
    }
    this.#backlog.add(entry, fields);
    this.#timetable.add(entry, entry.expiresAtMs);
    return true;
  }

  /** Returns an entry to its old position, now or after a delay. */
  offerAgain(entry: Entry, delayMs: number): void {
    const nowMs = this.#clock.now();
    if (entry.expiresAtMs <= nowMs) {
      this.#onExpired(entry);
    } else if (delayMs > 0) {
      entry.envelope?.compact();
      this.#delayed.add(entry);
      this.#timetable.add(entry, Math.min(nowMs + delayMs, entry.expiresAtMs));
    } else if (this.offer(entry)) {
      for (const consumer of this.consumers.all) consumer.search.reconsider(entry);
    }
  }

  /** Gives a consumer all that it wants from the backlog and has room for. */
  feed(consumer: Consumer): void {
    const { recipient, search } = consumer;
    if (!consumer.hungry) {
      search.begin();
      for (let entry = search.next(); entry !== undefined; entry = search.next()) {
        if (!recipient.ready || !this.#mayDeliver(entry)) return;
        this.withdraw(entry);
        this.#deliver(entry, consumer);
      }
      this.consumers.setHungry(consumer, true);
    }
    recipient.caughtUp();
  }

  withdraw(entry: Entry): void {
    if (!this.#backlog.delete(entry)) this.#delayed.delete(entry);
    this.#timetable.delete(entry);
  }

  /** Every entry that is here. */
  idleEntries(): Entry[] {
    return [...this.#backlog.entries, ...this.#delayed];
  }

  stop(): void {
    this.#timetable.stop();
  }

  #deliver(entry: Entry, consumer: Consumer): void {
    const lifetimeMs = entry.expiresAtMs === Infinity ? Infinity : entry.expiresAtMs - this.#clock.now();
    if (lifetimeMs <= 0) this.#onExpired(entry);
    else consumer.hand(entry, this.#backlog.envelopeOf(entry).forHop(lifetimeMs, entry.deliveryCount));
  }

  /** While the shelf moves its horizon nobody counts as hungry, since the entry that waits may be for anyone. */
  #mayDeliver(entry: Entry): boolean {
    if (!entry.stored || this.#shelf === undefined || this.#shelf.reach(entry)) return true;
    for (const consumer of this.consumers.all) this.consumers.setHungry(consumer, false);
    if (!this.#awaitingShelf) {
      this.#awaitingShelf = true;
      this.#shelf.journal.afterCommit(() => {
        this.#awaitingShelf = false;
        for (const consumer of this.consumers.all) consumer.pull();
      });
    }
    return false;
  }
}

import type { Clock } from "../base/clock.ts";
import type { Journal } from "./journal.ts";
import { isPattern, queueNameProblem, TEMPORARY_PREFIX, UNDELIVERED } from "./names.ts";
import { Queue, type QueueListener } from "./queue/queue.ts";
import { Shelf } from "./queue/shelf.ts";
import { Refusal } from "./refusal.ts";
import { DEFAULT_QUEUE_SETTINGS, type EngineSettings, settingsFor, undeliveredSettings } from "./settings.ts";

/** An engine's queues, and what an address means among them. */
export class Queues {
  readonly #byName = new Map<string, Queue>();
  readonly #settings: EngineSettings;
  readonly #journal: Journal | undefined;
  readonly #clock: Clock;
  readonly #listener: QueueListener;
  readonly #homeSuffix: string;
  #nextId = 1;

  constructor(settings: EngineSettings, journal: Journal | undefined, clock: Clock, listener: QueueListener) {
    this.#settings = settings;
    this.#journal = journal;
    this.#clock = clock;
    this.#listener = listener;
    this.#homeSuffix = `@${settings.name}`;
    for (const stored of journal?.store.queues() ?? []) {
      this.#nextId = Math.max(this.#nextId, stored.id + 1);
      this.#add(stored.name, journal && new Shelf(journal, stored, true));
    }
    for (const name of settings.queues.keys()) if (!isPattern(name)) this.named(name);
  }

  all(): Iterable<Queue> {
    return this.#byName.values();
  }

  find(name: string): Queue | undefined {
    return this.#byName.get(name);
  }

  /** `orders@A` is `orders` on engine A. */
  localName(address: string): string {
    return address.endsWith(this.#homeSuffix) ? address.slice(0, -this.#homeSuffix.length) : address;
  }

  /** The queue at an address, which is created if the settings allow that. */
  resolve(address: string): Queue | Refusal {
    const known = this.#byName.get(address);
    if (known !== undefined) return known;
    const name = this.localName(address);
    return this.#byName.get(name) ?? this.#objectionToCreating(name) ?? this.named(name);
  }

  /** The queue of this name, which is created whatever the settings say. */
  named(name: string): Queue {
    const known = this.#byName.get(name);
    if (known !== undefined) return known;
    const stored = { id: this.#nextId++, name, deliveryHorizon: 0 };
    return this.#add(name, this.#journal && new Shelf(this.#journal, stored, false));
  }

  createTemporary(name: string): Queue {
    return this.#add(name, undefined, true);
  }

  delete(queue: Queue): void {
    this.#byName.delete(queue.name);
    queue.delete();
  }

  #add(name: string, shelf: Shelf | undefined, temporary = false): Queue {
    const declared = this.#settings.queues;
    let settings = DEFAULT_QUEUE_SETTINGS;
    if (!temporary) settings = name === UNDELIVERED ? undeliveredSettings(declared) : settingsFor(name, declared);
    const queue = new Queue({ name, temporary, settings, shelf, clock: this.#clock, listener: this.#listener });
    this.#byName.set(name, queue);
    return queue;
  }

  #objectionToCreating(name: string): Refusal | undefined {
    if (name === UNDELIVERED) return undefined;
    const shown = JSON.stringify(name.slice(0, 300));
    if (name.startsWith(TEMPORARY_PREFIX)) {
      return new Refusal("not-found", `temporary queue ${shown} does not exist: it ends when its owner closes`);
    }
    if (/^[^@]+@[^@.]+$/.test(name)) {
      return new Refusal("not-found", `${shown} names an unknown engine; this one is "${this.#settings.name}"`);
    }
    const problem = queueNameProblem(name);
    if (problem !== undefined) return new Refusal("invalid-address", `${shown} is not a valid address: ${problem}`);
    if (this.#settings.autoCreate) return undefined;
    return new Refusal("not-found", `queue ${shown} is not declared, and autoCreate is off`);
  }
}

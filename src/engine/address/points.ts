import type { Envelope } from "../../amqp/message/envelope.ts";
import type { Cache } from "../../base/cache.ts";
import { quote } from "../../base/text.ts";
import { INTERNAL_SENDER } from "../model/client-identity.ts";
import { Refusal, Shortage } from "../model/refusal.ts";
import type { QueueSettings } from "../model/settings.ts";
import type { Destination } from "../queue/destination.ts";

/** What choosing among points needs to know. */
export interface PlacementContext {
  resolve(address: string): Destination | Refusal;
  /** Whether the engine that holds the point at this canonical address can be reached now. */
  reaches(address: string): boolean;
  isDraining(address: string): boolean;
}

/** The point that a producer keeps to, for each queue or alias with `bind`. */
export type Bindings = Cache<string>;

/** The points that a queue's name, or an alias, stands for. */
export class Points {
  readonly queue: string;
  readonly settings: QueueSettings;
  /** Their canonical addresses, that of the queue's home first. There is at least one. */
  readonly all: readonly string[];
  /** Whether one of them is on this engine. Its address is the queue's name. */
  readonly hasLocal: boolean;
  readonly #name: string;
  readonly #context: PlacementContext;
  #turn = 0;

  constructor(name: string, queue: string, all: readonly string[], settings: QueueSettings, context: PlacementContext) {
    this.#name = name;
    this.queue = queue;
    this.all = all;
    this.settings = settings;
    this.hasLocal = all.includes(queue);
    this.#context = context;
  }

  get isScopedHere(): boolean {
    return this.hasLocal && this.settings.scope === "local";
  }

  /** The points that a consumer or browser on this engine sees. */
  get readable(): readonly string[] {
    if (this.settings.gather && !this.isScopedHere) return this.all;
    return [this.hasLocal ? this.queue : (this.all.find(this.#context.reaches) ?? this.#home)];
  }

  /** Why a consumer here would get other messages on another engine, or lose its place, if it would. */
  get pinReason(): string | undefined {
    const name = quote(this.#name);
    if (this.settings.exclusive) return `it consumes from the exclusive queue ${name}`;
    return this.readable.length < this.all.length ? `it uses this engine's point of ${name}` : undefined;
  }

  /** The point that a producer is sure to be able to use, if it can use any. */
  get nearest(): string {
    return this.hasLocal ? this.queue : this.#home;
  }

  /** Whether a message can go only to the queue's home. */
  isForHome({ groupId }: Envelope): boolean {
    return this.settings.gather && (groupId !== undefined || this.settings.exclusive);
  }

  destinationOf(envelope: Envelope, bindings?: Bindings): Destination | Refusal {
    const { resolve } = this.#context;
    if (this.isScopedHere || (this.hasLocal && this.all.length === 1)) return resolve(this.queue);
    const { bind, overflow } = this.settings;
    const candidates = this.#candidatesFor(envelope, bind ? bindings?.get(this.#name) : undefined);
    const withRoom = this.#pick(candidates, envelope);
    const address = withRoom ?? (candidates.includes(this.queue) ? this.queue : (candidates[0] as string));
    if (bind && envelope.groupId === undefined) bindings?.remember(this.#name, address);
    // A full local point refuses the message itself, and names its own limit.
    if (withRoom !== undefined || address === this.queue || overflow !== "reject") return resolve(address);
    return new Shortage("queue-full", `queue ${quote(address)} is full, and so is the way to it`);
  }

  get #home(): string {
    return this.all[0] as string;
  }

  /** A message group keeps to one consumer only if all of it passes through one point. */
  #candidatesFor({ groupId }: Envelope, bound: string | undefined): readonly string[] {
    if (groupId !== undefined && this.settings.gather) return [this.#home];
    return bound !== undefined && this.all.includes(bound) && !this.#context.isDraining(bound) ? [bound] : this.all;
  }

  /** A message goes to an engine that is draining, or waits for one that is out of reach, only if no other point is usable. */
  #pick(candidates: readonly string[], envelope: Envelope): string | undefined {
    const { reaches, isDraining } = this.#context;
    const isLocalFirst = this.settings.preferLocal && candidates.includes(this.queue) && !isDraining(this.queue);
    if (isLocalFirst && this.#hasRoom(this.queue, envelope)) return this.queue;
    const inReach = candidates.filter(reaches);
    const best = [inReach.filter((address) => !isDraining(address)), inReach].find(({ length }) => length > 0);
    const usable = (best ?? candidates).filter((address) => this.#hasRoom(address, envelope));
    return usable[this.#turn++ % usable.length];
  }

  /** Another engine's point shows that it is full by leaving its messages in our outbox. */
  #hasRoom(address: string, envelope: Envelope): boolean {
    const { maxMessages, maxBytes, overflow } = this.settings;
    if (overflow === "discard-old" || (maxMessages === Infinity && maxBytes === Infinity)) return true;
    const destination = this.#context.resolve(address);
    if (destination instanceof Refusal) return true;
    return destination
      .queuesFor(envelope, INTERNAL_SENDER)
      .every((queue) => queue.hasRoomFor(envelope.sizeBytes, 1, this.settings));
  }
}

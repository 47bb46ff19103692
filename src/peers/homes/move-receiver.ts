import { fromWallTime, type Timer } from "../../base/clock.ts";
import { HOME_UNSETTLED, type Message, type PeeringApi, type Queue, Refusal } from "../../engine/index.ts";
import { parseAcceptedSelector } from "../../selector/index.ts";
import { ARRIVING_KEY, RESERVED_PREFIX } from "../protocol/home-notes.ts";
import type { PeerHeaderOf } from "../protocol/peer-header.ts";
import { type RemoteCalls, TAKEOVER_TIMEOUT_MS } from "../rpc/rpc-method.ts";
import { ARRIVE } from "./home-methods.ts";

/** More than an engine's memory can list. */
const RESERVED_SEQUENCES = 2 ** 26;

/**
 * The receiving side of a move. New messages come straight here while the older ones are still on their way from the
 * former home, so each queue reserves sequences for those, ahead of all that is new.
 */
export class MoveReceiver {
  readonly #peering: PeeringApi;
  readonly #timers = new Set<Timer>();

  constructor(peering: PeeringApi, rpc: RemoteCalls, onCreated: (queue: Queue) => void) {
    const { definitions, metadata, subscriptions } = peering;
    this.#peering = peering;
    rpc.answer(ARRIVE, ({ move, subscriptions: arriving }, answer) => {
      if (arriving.length === 0) return answer(undefined);
      if (definitions.homes.table.move?.id !== move) return answer(HOME_UNSETTLED);
      metadata.set(ARRIVING_KEY, String(move));
      for (const { queue: name, selector = "", exceptFrom, owner, ...terms } of arriving) {
        if (definitions.homes.transferOfSubscription(name)?.to !== definitions.self) continue;
        const filter = { selector: parseAcceptedSelector(selector), exceptFrom };
        onCreated(subscriptions.takeIn(name, { ...terms, ...filter, owner, since: move }).queue);
      }
      metadata.onceStored(() => peering.cluster.announce(() => answer(undefined)));
    });
  }

  /** Readies a queue that is moving here. It may be called again, as after a restart. */
  expect(queue: Queue): void {
    const { first, next } = this.#reservationOf(queue);
    if (queue.kind !== "subscription") this.#note(queue, first, next);
    queue.skipSequencesUpTo(first + RESERVED_SEQUENCES);
  }

  /** Takes a message from the former home. */
  receive(message: Message, header: PeerHeaderOf<"return">): Refusal | undefined {
    const { addresses, subscriptions, queues, definitions, clock } = this.#peering;
    const name = addresses.canonical(header.queue);
    if (header.edition !== undefined && subscriptions.ofQueue(name)?.edition !== header.edition) {
      this.#peering.drop(name, message, "queue-deleted");
      return undefined;
    }
    const queue = queues.resolveForReturn(name);
    if (queue instanceof Refusal) return queue;
    if (header.move === definitions.homes.table.move?.id && queue.isPausedForMove) {
      const { first, next } = this.#reservationOf(queue);
      if (next < first + RESERVED_SEQUENCES) message.formerSequence = next;
      this.#note(queue, first, next + 1);
    }
    if (header.availableAtMs !== undefined) message.availableAtMs = fromWallTime(clock, header.availableAtMs);
    this.#peering.enqueueBorrowed(queue, message);
    return undefined;
  }

  /** Clears up after a move that has ended, and after the transfers that were called off. */
  follow(): void {
    const { definitions, metadata, subscriptions } = this.#peering;
    const { homes } = definitions;
    const { move, cut } = homes.table;
    for (const [name, note] of metadata.under(RESERVED_PREFIX))
      if (Number.parseInt(note, 10) !== move?.id) metadata.delete(RESERVED_PREFIX + name);
    const arriving = Number(metadata.get(ARRIVING_KEY) ?? Number.NaN);
    if (Number.isNaN(arriving)) return;
    const arrived = [...subscriptions.all()].filter(({ since }) => since === arriving);
    const isUnderWay = move?.id === arriving;
    for (const subscription of arrived) {
      const isCalledOff = isUnderWay ? !homes.transferOfSubscription(subscription.queue.name) : cut < arriving;
      if (isCalledOff && subscription.queue.depth === 0) subscriptions.end(subscription);
    }
    if (isUnderWay) return;
    metadata.delete(ARRIVING_KEY);
    this.#later(() => {
      for (const each of arrived) if (!each.durable && each.queue.consumerCount === 0) subscriptions.end(each);
    });
  }

  stop(): void {
    for (const timer of this.#timers) timer.cancel();
  }

  /** A subscription that is not durable waits this long for its consumers to follow it. */
  #later(action: () => void): void {
    const timer = this.#peering.clock.after(TAKEOVER_TIMEOUT_MS, () => {
      this.#timers.delete(timer);
      action();
    });
    this.#timers.add(timer);
  }

  /** A subscription's queue is new, so it needs no note until its first message arrives. */
  #reservationOf({ name, kind, lastSequence }: Queue): { first: number; next: number } {
    const [, first = kind === "subscription" ? 1 : lastSequence + 1, next = first] =
      this.#peering.metadata
        .get(RESERVED_PREFIX + name)
        ?.split(" ")
        .map(Number) ?? [];
    return { first, next };
  }

  #note({ name }: Queue, first: number, next: number): void {
    const { metadata, definitions } = this.#peering;
    metadata.set(RESERVED_PREFIX + name, `${definitions.homes.table.move?.id} ${first} ${next}`);
  }
}

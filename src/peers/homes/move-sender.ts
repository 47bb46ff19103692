import { toWallTime } from "../../base/clock.ts";
import { quote } from "../../base/text.ts";
import {
  type Entry,
  HOME_MOVED,
  type PeeringApi,
  type Queue,
  Refusal,
  type Subscription,
  type Transfer,
  termsOf,
} from "../../engine/index.ts";
import type { Outbox } from "../outbox/outbox.ts";
import type { Outboxes } from "../outbox/outboxes.ts";
import { historyOf } from "../protocol/delivery-history.ts";
import type { ArrivingSubscription, Obstacle } from "../protocol/home-calls.ts";
import { NO_FORMER_POSITION } from "../protocol/peer-header.ts";
import type { RemoteCalls } from "../rpc/rpc-method.ts";
import { ARRIVE } from "./home-methods.ts";

/** The subject of the outboxes through which homes move. */
export const MOVE_SUBJECT = "$sys.move";

const MAX_IN_FLIGHT = 500;
const MAX_IN_FLIGHT_BYTES = 2 ** 20;
const SUBSCRIPTIONS_PER_CALL = 200;

export interface Departure {
  readonly queue: Queue;
  readonly transfer: Transfer;
  readonly subscription?: Subscription | undefined;
}

/** Whether all of a queue's messages move with its home, and not only those of groups. */
export function movesWhole({ kind, settings }: Pick<Queue, "kind" | "settings">): boolean {
  return kind === "subscription" || settings.exclusive;
}

/** The sending side of one move. */
export class MoveSender {
  readonly moveId: number;
  /** By name. `MoveParticipant` keeps it up to date. */
  readonly leaving = new Map<string, Departure>();
  readonly #peering: PeeringApi;
  readonly #outboxes: Outboxes;
  readonly #rpc: RemoteCalls;
  /** The subscriptions that their new homes have made ready. */
  readonly #expected = new WeakSet<Subscription>();
  #callsPending = 0;
  /** Set while it waits for room in an outbox. */
  #sending: Generator<Outbox> | undefined;
  #isStopped = false;

  constructor(moveId: number, peering: PeeringApi, outboxes: Outboxes, rpc: RemoteCalls) {
    this.moveId = moveId;
    this.#peering = peering;
    this.#outboxes = outboxes;
    this.#rpc = rpc;
  }

  /** Has each subscription made at its new home, where it takes no publication until the move is sending. */
  announce(): Obstacle | undefined {
    const byHome = new Map<string, Subscription[]>();
    let left = 0;
    for (const { subscription, transfer } of this.leaving.values()) {
      if (subscription === undefined || this.#expected.has(subscription)) continue;
      if (!byHome.get(transfer.to)?.push(subscription)) byHome.set(transfer.to, [subscription]);
      left++;
    }
    for (const [to, all] of this.#callsPending === 0 ? byHome : []) this.#announceTo(to, all);
    return left > 0 ? { reason: "the subscriptions are being created at their new homes", left } : undefined;
  }

  /** Sends the messages that are here now, as fast as the new homes take them. */
  send(): void {
    if (this.#sending) return;
    const sending = this.#sendAll();
    const resume = (): void => {
      const full = this.#isStopped ? undefined : sending.next().value;
      this.#sending = full && sending;
      full?.queue.whenRoom(resume);
    };
    resume();
  }

  /** Once no more can arrive: ends the subscriptions here when all messages have left, which sends their consumers after them. */
  handOver(): Obstacle | undefined {
    const counts = Array.from(this.leaving.values(), ({ queue }) =>
      movesWhole(queue) ? queue.depth + Number(queue.isCommitting) : queue.view.groupedCount,
    );
    const left = counts.reduce((sum, count) => sum + count, 0);
    if (left > 0) return { reason: `engine ${quote(this.#peering.definitions.self)} is sending messages`, left };
    for (const { queue, subscription } of this.leaving.values()) {
      if (subscription === undefined) continue;
      queue.evictConsumers(HOME_MOVED);
      this.#peering.subscriptions.end(subscription);
    }
    return undefined;
  }

  stop(): void {
    this.#isStopped = true;
  }

  #announceTo(to: string, all: readonly Subscription[]): void {
    for (let at = 0; at < all.length; at += SUBSCRIPTIONS_PER_CALL) {
      const some = all.slice(at, at + SUBSCRIPTIONS_PER_CALL);
      this.#callsPending++;
      this.#rpc.ask(to, ARRIVE, { move: this.moveId, subscriptions: some.map(arrivalOf) }, (answer) => {
        this.#callsPending--;
        if (!(answer instanceof Refusal)) for (const subscription of some) this.#expected.add(subscription);
      });
    }
  }

  /** Yields each outbox that is full. A message leaves its queue and enters the outbox in one commit. */
  *#sendAll(): Generator<Outbox> {
    const { clock } = this.#peering;
    for (const { queue, transfer, subscription } of [...this.leaving.values()]) {
      const isMoved = ({ groupId }: Entry): boolean => groupId !== undefined || movesWhole(queue);
      const entries = movesWhole(queue) || queue.view.usesGroups ? queue.view.idleEntries().filter(isMoved) : [];
      for (const entry of entries.sort((a, b) => a.sequence - b.sequence)) {
        const outbox = this.#outboxes.get({ home: transfer.to, kind: "return", subject: MOVE_SUBJECT });
        while (isFull(outbox)) yield outbox;
        queue.bulk.take(entry, (message) =>
          outbox.put(message, {
            kind: "return",
            queue: `${queue.name}@${transfer.to}`,
            ...NO_FORMER_POSITION,
            ...historyOf(message),
            edition: subscription?.edition,
            availableAtMs:
              entry.availableAtMs > clock.now() ? Math.ceil(toWallTime(clock, entry.availableAtMs)) : undefined,
            move: this.moveId,
          }),
        );
      }
    }
  }
}

function isFull({ queue }: Outbox): boolean {
  return queue.depthWithCommitting >= MAX_IN_FLIGHT || queue.depthBytesWithCommitting >= MAX_IN_FLIGHT_BYTES;
}

function arrivalOf(subscription: Subscription): ArrivingSubscription {
  const { queue, durable, edition, owner } = subscription;
  return { queue: queue.name, ...termsOf(subscription), durable, edition, owner };
}

import { type HomeTable, slotOfQueue, slotOfSubscription, type Transfer } from "./home-table.ts";
import { Refusal } from "./refusal.ts";

/** The asker's table and this engine's differ on a subscription's slot, or it is moving. The asker looks it up again. */
export const HOME_UNSETTLED = new Refusal("not-found", "the subscription is moving to another engine", true);
/** Closes the consumers of a subscription that has left whole. They attach to its new home. */
export const HOME_MOVED = new Refusal("not-found", "the subscription has moved to another engine", true);

/** Whether it is one of those two, perhaps from another engine. */
export function isAboutMove(given: unknown): boolean {
  return given instanceof Refusal && (given.detail === HOME_UNSETTLED.detail || given.detail === HOME_MOVED.detail);
}

type SubscriptionSlot = HomeTable["subscriptions"][number];

/** One version of the home table, arranged for looking names up. */
export class Homes {
  readonly table: HomeTable;
  readonly #pins: ReadonlyMap<string, string>;
  readonly #transfers: ReadonlyMap<string, Transfer>;
  readonly #withSubscriptions: ReadonlySet<string>;

  constructor(table: HomeTable) {
    this.table = table;
    this.#pins = new Map(table.pins.map(({ name, engine }) => [name, engine]));
    this.#transfers = new Map(table.move?.transfers.map((transfer) => [keyOfTransfer(transfer), transfer]));
    this.#withSubscriptions = new Set(table.subscriptions.flatMap(({ engines }) => engines));
  }

  /** Equal for two tables that give each queue the same home. */
  get queuePlacement(): string {
    const { queues, pins, move } = this.table;
    return JSON.stringify([queues, pins, move?.isSending ? move.transfers.filter(({ kind }) => kind === "queue") : []]);
  }

  /** Whether an engine may hold a durable or shared subscription. */
  isUsed(engine: string): boolean {
    return this.#withSubscriptions.has(engine);
  }

  slotOfSubscription(queueName: string): SubscriptionSlot {
    return this.table.subscriptions[slotOfSubscription(queueName)] as SubscriptionSlot;
  }

  transferOfSubscription(queueName: string): Transfer | undefined {
    if (this.#transfers.size === 0) return undefined;
    return this.#transfers.get(queueName) ?? this.#transfers.get(`$subscription.${slotOfSubscription(queueName)}`);
  }

  /** Whether a subscription stands still, and its slot is as it was at the `version` with which it was looked up. */
  isSettled(queueName: string, version: number): boolean {
    return this.slotOfSubscription(queueName).version === version && !this.transferOfSubscription(queueName);
  }

  /** Which of the `holders` of a queue's points its messages are sent to. A slot decides only where any engine would do. */
  homeOfQueue(name: string, holders: readonly string[], followsSlot: boolean): string | undefined {
    const moved = this.table.move?.isSending ? this.transferOfQueue(name, followsSlot)?.to : undefined;
    const ofSlot = followsSlot ? this.table.queues[slotOfQueue(name)] : undefined;
    return [moved, this.#pins.get(name), ofSlot].find((engine) => engine && holders.includes(engine)) ?? holders[0];
  }

  transferOfQueue(name: string, followsSlot: boolean): Transfer | undefined {
    if (this.#transfers.size === 0) return undefined;
    const isInSlot = followsSlot && !this.#pins.has(name);
    return this.#transfers.get(name) ?? (isInSlot ? this.#transfers.get(`$queue.${slotOfQueue(name)}`) : undefined);
  }
}

export function keyOfTransfer({ kind, slot, name }: Transfer): string {
  return name ?? `$${kind}.${slot}`;
}

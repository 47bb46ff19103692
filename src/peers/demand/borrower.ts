import type { Clock, Timer } from "../../base/clock.ts";
import type { Message } from "../../engine/message.ts";
import type { Consumer, ConsumerOptions } from "../../engine/queue/consumer.ts";
import type { Supply } from "../../engine/queue/dispatcher.ts";
import type { Queue } from "../../engine/queue/queue.ts";
import type { Atlas } from "../atlas.ts";
import type { Lane } from "../forward/lane.ts";
import { type LabelOf, readLabel } from "../labels.ts";
import type { ReplyAddresses } from "../reply-addresses.ts";
import { Demand } from "./demand.ts";

export interface BorrowerOptions {
  /** The queue at its home, as `orders@A`. */
  readonly address: string;
  /** Where its messages are while they are here. */
  readonly queue: Queue;
  /** To the home. */
  readonly lane: Lane;
  readonly browsing: boolean;
  readonly atlas: Atlas;
  readonly replies: ReplyAddresses;
  readonly clock: Clock;
  readonly nonce: () => string;
}

/** Long enough for a rollback to restore its credit, and for Camel to make its next consumer. */
const LINGER_MS = 250;
const MAX_LINGERS = 8;

/**
 * A queue of another engine, for the consumers on this one. It borrows as many messages as they have credit for, so
 * that their acknowledgements and transactions are local, and gives back what they leave.
 */
export class Borrower implements Supply {
  readonly queue: Queue;
  readonly #options: BorrowerOptions;
  readonly #bySelector = new Map<string | undefined, Demand>();
  readonly #byId = new Map<string, Demand>();
  #lingering: { readonly timer: Timer; hasGrown: boolean } | undefined;
  #homeRun: string | undefined;

  constructor(options: BorrowerOptions) {
    this.queue = options.queue;
    this.#options = options;
    this.#homeRun = this.#findHomeRun();
    options.queue.dispatcher.supply = this;
  }

  demand(id: string): Demand | undefined {
    return this.#byId.get(id);
  }

  /** Consumers that share a selector share a demand. */
  subscribe(options: ConsumerOptions): Consumer {
    const selector = options.selector?.text;
    const demand = this.#bySelector.get(selector) ?? this.#openDemand(selector);
    const consumer = this.queue.subscribe({
      ...options,
      onClosed: () => {
        demand.remove(consumer);
        if (demand.consumers.size === 0) this.#endDemand(selector, demand);
        options.onClosed?.();
      },
    });
    demand.consumers.add(consumer);
    return consumer;
  }

  onStarved(consumer: Consumer): void {
    this.#bySelector.get(consumer.selector?.text)?.onStarved(consumer);
  }

  onSurplus(): void {
    if (this.#lingering) this.#lingering.hasGrown = true;
    else if (!this.#options.browsing) this.#linger(1);
  }

  onPathsChanged(): void {
    const run = this.#findHomeRun();
    if (run === this.#homeRun) return;
    this.#homeRun = run;
    for (const demand of this.#byId.values()) demand.renew();
    if (run !== undefined && this.queue.depth > 0) this.onSurplus();
  }

  stop(): void {
    this.#lingering?.timer.cancel();
    this.queue.dispatcher.supply = undefined;
  }

  #findHomeRun(): string | undefined {
    return this.#options.atlas.find(this.#options.lane.id.home)?.run;
  }

  #openDemand(selector: string | undefined): Demand {
    const { address, lane, browsing, atlas, clock, nonce } = this.#options;
    const terms = { demand: nonce(), from: atlas.self.name, queue: address, selector, browsing };
    const demand = new Demand({ terms, lane, clock, isHomeInReach: () => this.#homeRun !== undefined });
    this.#bySelector.set(selector, demand);
    this.#byId.set(demand.id, demand);
    return demand;
  }

  #endDemand(selector: string | undefined, demand: Demand): void {
    this.#bySelector.delete(selector);
    this.#byId.delete(demand.id);
    demand.end();
  }

  /** While more keep coming, the first are not sent back, since the later ones would then overtake them. */
  #linger(round: number): void {
    const timer = this.#options.clock.after(LINGER_MS, () => {
      const hasGrown = this.#lingering?.hasGrown;
      this.#lingering = undefined;
      if (hasGrown && round < MAX_LINGERS) this.#linger(round + 1);
      // With its home out of reach, a message is of more use here.
      else if (this.#homeRun !== undefined) this.queue.takeBacklog((message) => this.#giveBack(message));
    });
    this.#lingering = { timer, hasGrown: false };
  }

  #giveBack(message: Message): void {
    const { address, lane, replies } = this.#options;
    const { run, sequence } = readLabel(message.label ?? "") as LabelOf<"loan">;
    const { deliveryCount = 0, envelope } = message;
    lane.put(message, { kind: "return", queue: address, run, sequence, deliveryCount, ...replies.of(envelope) });
  }
}

import type { Timer } from "../../base/clock.ts";
import type { Message, Queue } from "../../engine/index.ts";
import { historyOf } from "../protocol/delivery-history.ts";
import type { RemoteDeliveryHeader } from "../protocol/peer-header.ts";
import { readPeerHeader } from "../protocol/peer-header.ts";
import type { RemoteCredit } from "./remote-credit.ts";
import type { RemoteQueueProxyOptions } from "./remote-queue-proxy.ts";

/** Long enough for a consumer to get its credit back after a rollback. */
const LINGER_MS = 250;
/** Long enough for Camel to make its next consumer. */
const LINGER_WITHOUT_CONSUMERS_MS = 50;
const MAX_LINGERS = 8;

interface PrefetchReturnOptions extends Pick<RemoteQueueProxyOptions, "address" | "outbox" | "replies" | "clock"> {
  readonly queue: Queue;
}

/** Gives the prefetched messages that no consumer has taken back to their home, after a short wait for a consumer. */
export class PrefetchReturn {
  readonly #options: PrefetchReturnOptions;
  readonly #onLingered: () => void;
  #lingering: { readonly timer: Timer; hasGrown: boolean } | undefined;
  #edition: string | undefined;

  constructor(options: PrefetchReturnOptions, onLingered: () => void) {
    this.#options = options;
    this.#onLingered = onLingered;
  }

  get isLingering(): boolean {
    return this.#lingering !== undefined;
  }

  onMore(): void {
    if (this.#lingering) this.#lingering.hasGrown = true;
    else this.#linger(1);
  }

  /**
   * Each credit first declines the messages that all of its consumers have refused, or the home would send them
   * straight back.
   */
  giveBack(credits: Iterable<RemoteCredit>, homeRun: string): void {
    const { queue } = this.#options;
    const refused = queue.view.idleEntries().filter(({ refusedBy }) => refusedBy !== undefined);
    for (const credit of credits) {
      const unwanted = refused
        .filter(({ refusedBy }) => [...credit.consumers].every((consumer) => refusedBy?.has(consumer)))
        .map(deliveryHeaderOf)
        .filter(({ run }) => run === homeRun);
      if (unwanted.length > 0) credit.decline(unwanted.map(({ sequence }) => sequence));
      credit.updateSoon();
    }
    queue.bulk.takeBacklog((message) => this.#send(message));
  }

  /** Discards the messages of earlier editions of a subscription, which were deleted when it was replaced. */
  keepOnly(edition: string): void {
    if (edition === this.#edition) return;
    this.#edition = edition;
    this.#options.queue.bulk.discardWhere((entry) => deliveryHeaderOf(entry).edition !== edition, "queue-deleted");
  }

  stop(): void {
    this.#lingering?.timer.cancel();
  }

  /** The wait is extended while more messages arrive, since they would overtake any that had been given back. */
  #linger(round: number): void {
    const { queue, clock } = this.#options;
    const timer = clock.after(queue.consumerCount > 0 ? LINGER_MS : LINGER_WITHOUT_CONSUMERS_MS, () => {
      const hasGrown = this.#lingering?.hasGrown;
      this.#lingering = undefined;
      if ((hasGrown || this.#isAboutToDeliver) && round < MAX_LINGERS) this.#linger(round + 1);
      else this.#onLingered();
    });
    this.#lingering = { timer, hasGrown: false };
  }

  /** Whether a consumer that relies on order has room, and only waits, as for a commit. It would get later messages first. */
  get #isAboutToDeliver(): boolean {
    const { settings, view } = this.#options.queue;
    const [first] = view.allConsumers;
    const isOrdered = settings.exclusive || this.#edition !== undefined;
    return isOrdered && first?.deliveryTarget.ready === true && !first.isCaughtUp;
  }

  #send(message: Message): void {
    const { address, outbox, replies } = this.#options;
    const { run, sequence, edition } = deliveryHeaderOf(message);
    const returnAddresses = replies.of(message.envelope, [outbox.id.home]);
    outbox.put(message, {
      kind: "return",
      queue: address,
      run,
      sequence,
      edition,
      ...historyOf(message),
      ...returnAddresses,
    });
  }
}

function deliveryHeaderOf({ peerHeader = "" }: Pick<Message, "peerHeader">): RemoteDeliveryHeader {
  return readPeerHeader(peerHeader) as RemoteDeliveryHeader;
}

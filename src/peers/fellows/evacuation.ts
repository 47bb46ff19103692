import type { Directory } from "../../engine/directory.ts";
import type { Delivery } from "../../engine/queue/delivery.ts";
import type { Queue } from "../../engine/queue/queue.ts";
import type { Feed, Recipient } from "../../engine/queue/recipient.ts";
import type { Lane } from "../forward/lane.ts";
import type { Outbox } from "../forward/outbox.ts";

/** How many of its messages may be on their way at a time. */
const MAX_UNDER_WAY = 500;

/** Moves whatever is in a queue, or comes into it, to another engine's point. Each keeps its count of deliveries. */
class Evacuation implements Recipient {
  readonly home: string;
  readonly #address: string;
  readonly #lane: Lane;
  readonly #feed: Feed;
  #isWatching = false;

  constructor(queue: Queue, home: string, outbox: Outbox) {
    this.home = home;
    this.#address = `${queue.name}@${home}`;
    this.#lane = outbox.lane({ home, kind: "demand", subject: this.#address });
    this.#feed = queue.subscribe({ recipient: this, selector: undefined });
    this.#feed.pull();
  }

  get ready(): boolean {
    const { held, promised } = this.#lane.queue.capacity;
    if (held.messages + promised.messages < MAX_UNDER_WAY) return true;
    this.#resumeOnRoom();
    return false;
  }

  deliver(_: Buffer, delivery: Delivery): void {
    const { message } = delivery;
    const { deliveryCount } = message;
    this.#lane.put(message, { kind: "return", queue: this.#address, run: "", sequence: 0, deliveryCount });
    delivery.accept();
  }

  caughtUp(): void {}

  evict(): void {
    this.stop();
  }

  stop(): void {
    this.#feed.close("cleanly");
  }

  #resumeOnRoom(): void {
    if (this.#isWatching) return;
    this.#isWatching = true;
    this.#lane.queue.intake.watchForRoom(() => {
      this.#isWatching = false;
      this.#feed.pull();
    });
  }
}

/** Empties the points that the definitions have taken away from this engine. */
export class Evacuations {
  readonly #directory: Directory;
  readonly #outbox: Outbox;
  readonly #byQueue = new Map<Queue, Evacuation>();

  constructor(directory: Directory, outbox: Outbox) {
    this.#directory = directory;
    this.#outbox = outbox;
  }

  review(): void {
    const { queues, placement } = this.#directory;
    for (const queue of queues.ordinary()) {
      const [home] = placement.holdsPointOf(queue.name) ? [] : placement.holdersOf(queue.name);
      const running = this.#byQueue.get(queue);
      if (running?.home === home) continue;
      running?.stop();
      if (home === undefined) this.#byQueue.delete(queue);
      else this.#byQueue.set(queue, new Evacuation(queue, home, this.#outbox));
    }
  }

  stop(): void {
    for (const evacuation of this.#byQueue.values()) evacuation.stop();
  }
}

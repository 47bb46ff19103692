import type { Clock } from "../../../base/clock.ts";
import type { Selector } from "../../../selector/index.ts";
import type { Backlog } from "../backlog/backlog.ts";
import { CorruptEnvelope } from "../backlog/corrupt-envelope.ts";
import { Scan } from "../backlog/search.ts";
import type { ConsumerHandle, DeliveryTarget } from "./delivery-target.ts";
import { forConsumer } from "./outgoing.ts";
import { OutgoingMessage } from "./outgoing-message.ts";

/** Shows each waiting message once, in the order of delivery, and takes none. */
export class Browser implements ConsumerHandle {
  readonly deliveryTarget: DeliveryTarget;
  readonly #backlog: Backlog;
  readonly #browsers: Set<ConsumerHandle>;
  readonly #clock: Clock;
  readonly #scan: Scan;
  readonly #pullIfOpen = (): void => {
    if (this.#browsers.has(this)) this.pull();
  };

  constructor(
    backlog: Backlog,
    browsers: Set<ConsumerHandle>,
    clock: Clock,
    deliveryTarget: DeliveryTarget,
    selector: Selector | undefined,
  ) {
    this.deliveryTarget = deliveryTarget;
    this.#backlog = backlog;
    this.#browsers = browsers.add(this);
    this.#clock = clock;
    this.#scan = new Scan(backlog, {
      clock,
      wants: (entry) => selector?.matches(backlog.fieldsOf(entry)) ?? true,
      pull: this.#pullIfOpen,
    });
  }

  pull(): void {
    this.#scan.begin();
    for (let entry = this.#scan.next(); entry !== undefined; entry = this.#scan.next()) {
      if (!this.deliveryTarget.ready) return;
      if (!this.#backlog.hasRoomToDeliver(entry, this.#pullIfOpen) || !this.#backlog.mayRead(entry, this.#pullIfOpen))
        return;
      this.#scan.passOver(entry);
      const lifetimeMs = entry.expiresAtMs - this.#clock.now();
      if (lifetimeMs <= 0) continue;
      const envelope = this.#backlog.envelopeOf(entry);
      if (envelope instanceof CorruptEnvelope) continue;
      const { largeBodies } = this.#backlog;
      const message = new OutgoingMessage(forConsumer(envelope), lifetimeMs, entry.deliveryCount, largeBodies);
      this.deliveryTarget.deliver(message, undefined);
    }
    if (!this.#scan.isPaused) this.deliveryTarget.caughtUp();
  }

  close(): void {
    this.#browsers.delete(this);
  }
}

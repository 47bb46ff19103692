import { Actor } from "./actor.ts";

const TOPIC = "topic://bulletins";
export const PUBLICATION_BYTES = 256 * 1024;

/**
 * Has many subscriptions, gives them no credit, and publishes to them. Counted or stored for each subscription, its
 * publications would take the engine past `maxMemory`. When the work is over it ends all but one, and then reads that.
 */
export class StalledSubscriber extends Actor {
  #others = [];
  #last;
  #publisher;
  #sent = 0;

  protected onConnected() {
    const { subscriptions, durable } = this.plan;
    const durably = (n) => (durable ? { name: `stalled-${n}`, source: { durable: 2 } } : {});
    [this.#last, ...this.#others] = Array.from({ length: subscriptions }, (_, n) =>
      this.peer.receiver(TOPIC, { credit: 0, ...durably(n) }),
    );
    this.#publisher = this.peer.sender(TOPIC);
  }

  protected act() {
    if (this.world.busy) this.#publish();
    else if (this.#sent > 0) this.#leave();
  }

  #publish() {
    const { publications, durable } = this.plan;
    if (this.#sent === publications || !(this.#publisher.credit > 0)) return;
    const body = String(this.#sent++).repeat(PUBLICATION_BYTES);
    this.world.history.stalledPublications.push({ body, transfer: this.#publisher.send({ durable, body }) });
  }

  #leave() {
    if (this.#last.detached) return;
    for (const link of this.#others.splice(0)) link.detach();
    if (this.#last.credit === 0) this.#last.grant(this.#sent + 1);
    for (const delivery of this.#last.take()) {
      this.world.history.stalledBodies.push(delivery.message.body);
      delivery.accept();
    }
    if (this.world.history.stalledBodies.length >= this.#sent) this.#last.detach();
  }
}

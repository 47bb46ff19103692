import { NAMED_REPLIES } from "../scenario.ts";
import { Actor } from "./actor.ts";

const BURSTS = 8;

/** Sends in bursts. Named replies are read by a consumer of their own; temporary ones it reads itself. */
export class Producer extends Actor {
  #link;
  #temporary;
  /** Of its temporary queue, which it claims again on each connection. */
  #address = "";
  #nextBurstAtMs = 0;

  protected onConnected() {
    this.#link = this.peer.sender(this.plan.address);
    if (this.plan.replies !== "temporary") return;
    this.#address = this.#temporary?.attached?.source?.address ?? this.#address;
    this.#temporary = this.peer.temporary({
      name: `${this.name}-${this.world.history.nowMs}:${this.#address}`,
      credit: 1e6,
    });
  }

  protected override observe() {
    const [{ peer }, { history, clock }] = [this, this.world];
    for (const delivery of this.#temporary?.take() ?? []) {
      const { engine } = this;
      const receipt = history.noteReceipt(delivery.bytes, { engine, consumer: this.name, from: this.#replyTo });
      history.noteFate(receipt, "failed");
      clock.atEndOfTurn(() => {
        if (!peer.ended) history.noteFate(receipt, "accepted");
        delivery.accept();
      });
    }
  }

  protected act() {
    const { busy, random, history, scenario, clock } = this.world;
    const isReady = this.#link.credit > 0 && (this.#temporary === undefined || this.#temporary.attached);
    if (!busy || !isReady || history.nowMs < this.#nextBurstAtMs) return;
    const pauseMs = random.between(1, (2 * scenario.busyMs) / BURSTS);
    this.#nextBurstAtMs = history.nowMs + pauseMs;
    clock.after(pauseMs, () => this.isConnected && this.act());
    this.peer.together(() => {
      for (let left = random.between(1, this.plan.burst); left > 0 && this.#link.credit > 0; left--) this.#sendOne();
    });
  }

  get #replyTo() {
    return this.plan.replies === "named" ? NAMED_REPLIES : this.#temporary?.address;
  }

  #sendOne() {
    const { random, scenario } = this.world;
    const { address, persistence, ttlMs } = this.plan;
    const fields = {
      durable: random.chance(persistence),
      ttl: ttlMs,
      reply_to: this.#replyTo,
      group_id: scenario.queues.find(({ name }) => name === address)?.once === "groups" ? this.name : undefined,
      application_properties: { colour: random.pick(["red", "blue"]) },
      body: String(random.fraction()).repeat(random.pick([1, 1, 1, 100])),
    };
    this.send(this.#link, fields, { address, colour: fields.application_properties.colour });
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import { UNDELIVERED } from "../../simulation/checks/messages.ts";
import type { Random } from "../../simulation/random.ts";
import type { History } from "../history.ts";
import { MEMBERS, OUTSIDER, type Site } from "../site/site.ts";
import { Actor } from "./actor.ts";
import { runClerk } from "./clerk.ts";

/** Of one routine. During a fault, the load backs off instead of piling up. */
const MAX_UNDER_WAY = 30;
const SHORT_LIFE_MS = 2000;
const LONG_LIFE_MS = 86_400_000;

/** Who does what, and how often. */
export class Load {
  readonly #site: Site;
  readonly #random: Random;
  readonly #history: History;
  readonly #actors: Actor[] = [];
  readonly #routines: { what: string; timer; underWay: Set<Promise<unknown>>; succeededFromMs: number }[] = [];

  constructor(site: Site, random: Random, history: History) {
    this.#site = site;
    this.#random = random;
    this.#history = history;
  }

  async start() {
    for (const engine of MEMBERS) await this.#startReaders(engine);
    await this.#startLoners();
    for (const engine of MEMBERS) await this.#startWriters(engine);
    await this.#startOutsider();
  }

  /** The routines of which nothing has succeeded that began after this time. */
  stuckSince(atMs: number) {
    return this.#routines.filter(({ succeededFromMs }) => succeededFromMs < atMs).map(({ what }) => `${what} fail`);
  }

  /** Ends the sending and calling. The consumers go on. */
  async stop() {
    for (const { timer } of this.#routines) clearInterval(timer);
    // A call that never ends is for the checks to find.
    await Promise.race([Promise.all(this.#routines.flatMap(({ underWay }) => [...underWay])), sleep(30_000)]);
  }

  recordStrays() {
    for (const { name, client } of this.#actors)
      this.#history.record("strays", { by: name, count: client.stats.lateReplies });
  }

  get moves() {
    return this.#actors.reduce((sum, { client }) => sum + client.stats.moves, 0);
  }

  async #startReaders(engine: string) {
    const random = this.#random;
    const reader = await this.#join(`reader-${engine}`, engine, { application: "reader" });
    for (const queue of ["orders", "spread", "imports"]) await reader.consume(queue, () => random.chance(0.98));
    await reader.consume("tight", () => sleep(random.between(0, 1500)), { concurrency: 1 });

    const responder = await this.#join(`responder-${engine}`, engine, { application: "responder" });
    await responder.respond("quotes");
    await responder.consume("questions", ({ replyTo, properties }) =>
      responder.send(replyTo, { requestor: properties.by }),
    );
  }

  async #startLoners() {
    const loner = await this.#join("loner", "B");
    await loner.consume("topic://news", undefined, { name: "archive", durable: true });
    await loner.consume("exports");
    await loner.consume(UNDELIVERED);
    void this.#readInBursts(await this.#join("visitor", "C"), "perishable");
    for (const engine of MEMBERS) void runClerk(`clerk-${engine}`, this.#urlsFrom(engine), this.#random, this.#history);
  }

  async #startWriters(engine: string) {
    const random = this.#random;
    const writer = await this.#join(`writer-${engine}`, engine, {
      application: { name: "writer", type: "simple" },
      // One waits out a freeze, and hears what an engine says that has been taken over.
      ...(engine === "B" && { idleTimeout: "60s" }),
    });
    this.#repeat(`${writer.name}'s sends`, 16, () =>
      writer.send(random.pick(["orders", "orders@B", "spread", "tight", "exports", "ledger", "topic://news"]), {
        persistent: true,
        // Enough to make the stores trim their streams, and now and then to split a commit.
        paddingBytes: random.chance(0.002) ? 1_200_000 : random.pick([10, 100, 8000]),
      }),
    );
    this.#repeat(`${writer.name}'s fleeting sends`, 5, () =>
      random.chance(0.3)
        ? writer.send("spread", { persistent: false })
        : writer.send("perishable", { ttlMs: random.pick([SHORT_LIFE_MS, LONG_LIFE_MS]) }),
    );

    const caller = await this.#join(`caller-${engine}`, engine, { application: { name: "caller", timeout: "2s" } });
    this.#repeat(`${caller.name}'s calls`, 10, () =>
      caller.call("quotes", {
        persistent: random.chance(0.5),
        retries: random.pick([0, 0, 2]),
        pattern: random.pick(["message-id", "mixed", "temporary-queue"]),
      }),
    );

    // It reads its point without a selector, so it would get any reply that strayed there.
    const asker = await this.#join(`asker-${engine}`, engine, { target: engine });
    await asker.consume("replies.plain");
    this.#repeat(`${asker.name}'s questions`, 3, () => asker.send("questions", { replyTo: "replies.plain" }));
    this.#repeat(`${asker.name}'s calls`, 3, () =>
      asker.call("quotes", { replyQueue: "replies.selected", persistent: random.chance(0.5) }),
    );
  }

  async #startOutsider() {
    const outsider = await this.#join("outsider", OUTSIDER);
    await outsider.consume("exports");
    await outsider.consume("imports");
    await outsider.consume(UNDELIVERED);
    this.#repeat("the outsider's sends", 6, () => outsider.send("imports"));
    this.#repeat("the outsider's calls", 4, () => outsider.call("quotes", { persistent: this.#random.chance(0.5) }));
  }

  /** Between its visits, messages expire, and those that it had borrowed go home. */
  async #readInBursts(actor: Actor, queue: string) {
    for (;;) {
      const consumer = await actor.consume(queue);
      await sleep(this.#random.between(200, 3000));
      await consumer.close();
      await sleep(this.#random.between(200, 8000));
    }
  }

  async #join(name: string, engine: string, options = {}) {
    const actor = await Actor.connect(name, this.#urlsFrom(engine), options, this.#history);
    this.#actors.push(actor);
    return actor;
  }

  #urlsFrom(engine: string) {
    const names = engine === OUTSIDER ? [engine] : new Set([engine, ...MEMBERS]);
    return Array.from(names, (name) => this.#site.brokers[name].url);
  }

  #repeat(what: string, perSecond: number, act: () => Promise<boolean>) {
    const once = async () => {
      if (routine.underWay.size >= MAX_UNDER_WAY) return;
      const [fromMs, acting] = [Date.now(), act()];
      routine.underWay.add(acting);
      if (await acting) routine.succeededFromMs = Math.max(routine.succeededFromMs, fromMs);
      routine.underWay.delete(acting);
    };
    const routine = { what, timer: setInterval(once, 1000 / perSecond), underWay: new Set(), succeededFromMs: 0 };
    this.#routines.push(routine);
  }
}

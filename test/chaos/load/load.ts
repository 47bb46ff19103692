import { setTimeout as sleep } from "node:timers/promises";
import { UNDELIVERED } from "../../simulation/checks/messages.ts";
import type { Random } from "../../simulation/random.ts";
import { type Deployment, MEMBERS, ROUTED_ENGINE } from "../deployment/deployment.ts";
import type { History } from "../history.ts";
import { RecordingClient } from "./recording-client.ts";
import { runTransactionalClient } from "./transactional-client.ts";

/** The limit for one routine, so that the load backs off during a fault instead of piling up. */
const MAX_UNDER_WAY = 30;
const SHORT_LIFE_MS = 2000;
const LONG_LIFE_MS = 86_400_000;

/** The clients of the campaign, and how often each sends and calls. */
export class Load {
  readonly #deployment: Deployment;
  readonly #random: Random;
  readonly #history: History;
  readonly #clients: RecordingClient[] = [];
  readonly #routines: { what: string; timer; underWay: Set<Promise<unknown>>; succeededFromMs: number }[] = [];

  constructor(deployment: Deployment, random: Random, history: History) {
    this.#deployment = deployment;
    this.#random = random;
    this.#history = history;
  }

  async start() {
    for (const engine of MEMBERS) await this.#startReaders(engine);
    await this.#startSingleClients();
    for (const engine of MEMBERS) await this.#startWriters(engine);
    await this.#startRoutedEngineClient();
  }

  /** The routines that have not succeeded in anything begun after this time. */
  stuckSince(atMs: number) {
    return this.#routines.filter(({ succeededFromMs }) => succeededFromMs < atMs).map(({ what }) => `${what} fail`);
  }

  /** Ends the sending and calling. The consumers go on. */
  async stop() {
    for (const { timer } of this.#routines) clearInterval(timer);
    // A call that never ends is for the checks to find.
    await Promise.race([Promise.all(this.#routines.flatMap(({ underWay }) => [...underWay])), sleep(30_000)]);
  }

  recordUnmatchedReplies() {
    for (const { name, client } of this.#clients)
      this.#history.record("unmatchedReplies", { by: name, count: client.stats.lateReplies });
  }

  get moves() {
    return this.#clients.reduce((sum, { client }) => sum + client.stats.moves, 0);
  }

  async #startReaders(engine: string) {
    const random = this.#random;
    const reader = await this.#connect(`reader-${engine}`, engine, { application: "reader" });
    for (const queue of ["orders", "spread", "imports", "single"])
      await reader.consume(queue, () => random.chance(0.98));
    await reader.consume("tight", () => sleep(random.between(0, 1500)), { concurrency: 1 });

    const responder = await this.#connect(`responder-${engine}`, engine, { application: "responder" });
    await responder.respond("quotes");
    await responder.consume("questions", ({ replyTo, properties }) =>
      responder.send(replyTo, { requestor: properties.by }),
    );
  }

  async #startSingleClients() {
    const subscriber = await this.#connect("subscriber", "B");
    await subscriber.consume("topic://news", undefined, { name: "archive", durable: true });
    await subscriber.consume("exports");
    await subscriber.consume(UNDELIVERED);
    void this.#readInBursts(await this.#connect("burst-reader", "C"), "perishable");
    for (const engine of MEMBERS)
      void runTransactionalClient(`transactional-${engine}`, this.#urlsFrom(engine), this.#random, this.#history);
  }

  async #startWriters(engine: string) {
    const random = this.#random;
    const writer = await this.#connect(`writer-${engine}`, engine, {
      application: { name: "writer", type: "simple" },
      // This writer outlasts a freeze, and so talks to an engine that has been taken over.
      ...(engine === "B" && { idleTimeout: "60s" }),
    });
    this.#repeat(`${writer.name}'s sends`, 16, () =>
      writer.send(
        random.pick(["orders", "orders@B", "spread", "tight", "single", "exports", "ledger", "topic://news"]),
        {
          persistent: true,
          // Enough to make the stores trim their streams, and now and then to split a commit.
          paddingBytes: random.chance(0.002) ? 1_200_000 : random.pick([10, 100, 8000]),
        },
      ),
    );
    this.#repeat(`${writer.name}'s short-lived sends`, 5, () =>
      random.chance(0.3)
        ? writer.send("spread", { persistent: false })
        : writer.send("perishable", { ttlMs: random.pick([SHORT_LIFE_MS, LONG_LIFE_MS]) }),
    );

    const caller = await this.#connect(`caller-${engine}`, engine, { application: { name: "caller", timeout: "2s" } });
    this.#repeat(`${caller.name}'s calls`, 10, () =>
      caller.call("quotes", {
        persistent: random.chance(0.5),
        retries: random.pick([0, 0, 2]),
        pattern: random.pick(["message-id", "mixed", "temporary-queue"]),
      }),
    );

    // It reads its point without a selector, so it would get any reply that strayed there.
    const requestor = await this.#connect(`requestor-${engine}`, engine, { target: engine });
    await requestor.consume("replies.plain");
    this.#repeat(`${requestor.name}'s questions`, 3, () => requestor.send("questions", { replyTo: "replies.plain" }));
    this.#repeat(`${requestor.name}'s calls`, 3, () =>
      requestor.call("quotes", { replyQueue: "replies.selected", persistent: random.chance(0.5) }),
    );
  }

  async #startRoutedEngineClient() {
    const routed = await this.#connect("routed", ROUTED_ENGINE);
    await routed.consume("exports");
    await routed.consume("imports");
    await routed.consume(UNDELIVERED);
    this.#repeat("the routed client's sends", 6, () => routed.send("imports"));
    this.#repeat("the routed client's calls", 4, () => routed.call("quotes", { persistent: this.#random.chance(0.5) }));
  }

  /** While this consumer is away, messages expire, and those prefetched from other engines are returned. */
  async #readInBursts(recorded: RecordingClient, queue: string) {
    for (;;) {
      const consumer = await recorded.consume(queue);
      await sleep(this.#random.between(200, 3000));
      await consumer.close();
      await sleep(this.#random.between(200, 8000));
    }
  }

  async #connect(name: string, engine: string, options = {}) {
    const recorded = await RecordingClient.connect(name, this.#urlsFrom(engine), options, this.#history);
    this.#clients.push(recorded);
    return recorded;
  }

  #urlsFrom(engine: string) {
    const names = engine === ROUTED_ENGINE ? [engine] : new Set([engine, ...MEMBERS]);
    return Array.from(names, (name) => this.#deployment.brokers[name].url);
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

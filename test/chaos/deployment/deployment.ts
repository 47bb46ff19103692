import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort, NatsServers } from "../../nats/nats-servers.ts";
import type { History } from "../history.ts";
import { Broker } from "./broker.ts";
import { Network } from "./network.ts";

export const MEMBERS = ["A", "B", "C"];
/** A member only during some faults. */
export const JOINER = "D";
/** An engine on LMDB, to which each member has a route. */
export const ROUTED_ENGINE = "X";
export const NATS_SERVERS = ["nats-1", "nats-2", "nats-3"];

/** Short, so that a stall outlasts it. */
const IDLE_TIMEOUT = "8s";

const CLUSTER_QUEUES = {
  spread: { preferLocal: false },
  single: { exclusive: true },
  tight: { maxMessages: 3 },
  imports: { global: true, engines: ["B"] },
  quotes: { global: true },
  "replies.>": { scope: "local" },
  "exports@X": { global: true },
};

/** All the servers, and the network between them. */
export class Deployment {
  readonly network = new Network();
  readonly nats = new NatsServers();
  readonly brokers: Record<string, Broker> = {};
  joiner: Broker;
  readonly #logFolder: string;
  readonly #history: History;

  constructor(logFolder: string, history: History) {
    this.#logFolder = logFolder;
    this.#history = history;
  }

  async start() {
    const nats = await this.#startNats();
    const routedEngine = await this.#add(ROUTED_ENGINE, () => ({
      data: join(tmpdir(), ROUTED_ENGINE),
      queues: { exports: { global: true }, "imports@B": { global: true }, "quotes@C": { global: true } },
    }));
    const asMember = (advertise) => ({
      cluster: { nats, advertise },
      routes: { [ROUTED_ENGINE]: { url: routedEngine.url } },
      queues: CLUSTER_QUEUES,
    });
    for (const name of MEMBERS) await this.#add(name, asMember);
    this.joiner = await this.#prepare(JOINER, asMember);
  }

  serverOf(name: string) {
    return this.brokers[name] ?? this.nats.servers.find((server) => server.name === name);
  }

  /** Everything that differs from a healthy deployment. */
  async healthProblems() {
    const healthProblems = [];
    for (const broker of Object.values(this.brokers)) {
      const [health, statuses] = await Promise.all([broker.callApi("/healthz"), broker.callApi("/api/status")]);
      const { hosting, routes = [] } = statuses?.find(({ engine }) => engine === broker.name) ?? {};
      const isInOwnProcess =
        broker.name === ROUTED_ENGINE || (hosting && new URL(hosting.url).host === new URL(broker.url).host);
      if (!broker.isReady || health === undefined) healthProblems.push(`process ${broker.name} is not healthy`);
      else if (!isInOwnProcess) healthProblems.push(`engine ${broker.name} is not in its own process`);
      else if (routes.filter(({ state }) => state === "up").length < MEMBERS.length)
        healthProblems.push(`engine ${broker.name} lacks a link: ${JSON.stringify(routes)}`);
    }
    return healthProblems;
  }

  /** The queues and outboxes that hold anything. */
  async leftovers() {
    const leftovers = [];
    for (const broker of [this.brokers.A, this.brokers[ROUTED_ENGINE]]) {
      const [queues, statuses] = await Promise.all([broker.callApi("/api/queues"), broker.callApi("/api/status")]);
      if (!queues || !statuses) return [`process ${broker.name} does not answer`];
      for (const { name, engine, depth } of queues) if (depth > 0) leftovers.push(`${depth} in ${name} on ${engine}`);
      for (const { engine, outboxes } of statuses) {
        // The outboxes for remote calls are never empty for long.
        for (const { name, messages } of outboxes.filter(({ name }) => !name.endsWith(".talk")))
          leftovers.push(`${messages} in ${name} on ${engine}`);
      }
    }
    return leftovers;
  }

  saveNatsLogs() {
    for (const { name, log } of this.nats.servers) writeFileSync(join(this.#logFolder, `${name}.log`), log);
  }

  async #startNats() {
    const exposed = new Map();
    await this.nats.prepare(NATS_SERVERS.length, {
      // The servers tell their clients of each other, which must not lead around the network.
      config: async ({ name, port }) => {
        exposed.set(name, `127.0.0.1:${await this.network.expose(name, port)}`);
        return `client_advertise: "${exposed.get(name)}"`;
      },
    });
    await this.nats.start();
    return [...exposed.values()].map((address) => `nats://${address}`);
  }

  async #add(name: string, settingsAt: (address: string) => object) {
    this.brokers[name] = await this.#prepare(name, settingsAt);
    this.brokers[name].start();
    return this.brokers[name];
  }

  async #prepare(name: string, settingsAt: (address: string) => object) {
    const [port, httpPort] = [await freePort(), await freePort()];
    const address = `127.0.0.1:${await this.network.expose(name, port)}`;
    return new Broker({
      settings: { name, port, httpPort, idleTimeout: IDLE_TIMEOUT, ...settingsAt(address) },
      url: `amqp://${address}`,
      ownAddress: this.network.addMachine(name),
      logFolder: this.#logFolder,
      history: this.#history,
    });
  }
}

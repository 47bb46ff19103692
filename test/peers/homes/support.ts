import { expect } from "vitest";
import { Refusal } from "../../../src/engine/index.ts";
import { Network } from "../../support/network.ts";
import { VirtualCluster } from "../../support/virtual-cluster.ts";
import { clientOf } from "../support.ts";

export const TOPIC = "topic://prices";
export const DURABLE = { name: "s", source: { durable: 2 } };
export const SUBSCRIPTION = "$sys.durable.till.s";

/** A cluster whose homes are spread and can move. */
export function spreadCluster(shared = {}, { engines = "ABC", isOnNats = true, options = {} } = {}) {
  const network = new Network();
  const { clock } = network;
  const cluster = Object.assign(new VirtualCluster(network, shared), { movesHomes: true, isOnNats });
  for (const name of engines) cluster.join(name, options);
  clock.run(2000);
  const { brokers } = cluster;
  const live = () => Object.values(brokers).find(({ alive }) => alive);
  /** Calls `peers.homes`, and lets time pass until it answers. */
  const ask = (method, ...given) => {
    const answers = [];
    live().peers.homes[method](...given, (answer) => answers.push(answer));
    clock.run(0);
    runUntil(clock, () => answers.length > 0);
    return answers[0];
  };
  const homeOf = (name) => ask("locate", name).engine;
  const othersThan = (...names) => Object.keys(brokers).filter((name) => !names.includes(name));
  return {
    network,
    cluster,
    clock,
    brokers,
    ask,
    homeOf,
    othersThan,
    table: () => cluster.clusterRecord.homes,
    client: (engine, clientOptions = {}) => clientOf(brokers[engine], clientOptions),
    /** The engines that have a queue of this name. */
    holdersOf: (name) => Object.keys(brokers).filter((engine) => brokers[engine].queue(name)),
    move: (name, to) => expect(ask("move", name, to)).not.toBeInstanceOf(Refusal),
    settle: () => runUntil(clock, () => live().peers.homes.isSettled),
    slow(delayMs) {
      for (const one in brokers) for (const other in brokers) network.wire(one, other).delayMs = delayMs;
    },
  };
}

export function runUntil(clock, isDone: () => boolean, eachStep = () => {}) {
  for (let passedMs = 0; !isDone(); passedMs += 5) {
    if (passedMs > 60_000) throw new Error("it did not happen within a minute");
    eachStep();
    clock.run(5);
  }
}

import { expect } from "vitest";
import { AmqpClient } from "../../../src/client/client.ts";
import { Refusal } from "../../../src/engine/index.ts";
import { clientOf } from "../../peers/support.ts";
import { SimulatedCluster } from "../../simulation/cluster/simulated-cluster.ts";
import { Network } from "../../support/network.ts";
import { Pipe } from "../../support/virtual-broker.ts";

export const persistent = (bodies, fields = {}) => bodies.map((body) => ({ durable: true, body, ...fields }));
export const numbered = (prefix, count) => Array.from({ length: count }, (_, at) => `${prefix}${at}`);

/** A process for each engine, on virtual time, with the real leases and takeovers. */
export async function processes(options = {}, engines = "ABC") {
  const network = new Network();
  const { clock, brokers } = network;
  const cluster = new SimulatedCluster(network, { delayMs: () => 1 });
  const pass = (ms) => clock.runAsync(ms);
  const until = async (condition, limitMs = 60_000) => {
    const untilMs = clock.now() + limitMs;
    while (!condition()) {
      if (clock.now() > untilMs) throw new Error(`${condition} did not come true: ${cluster.problems}`);
      await pass(20);
    }
  };
  const settled = async (promise) => {
    let isSettled = false;
    promise.then(
      () => (isSettled = true),
      () => (isSettled = true),
    );
    await until(() => isSettled);
    return promise;
  };
  const start = async (name, more = {}) => {
    const process = cluster.add(name, { ...options, ...more });
    process.revive();
    await until(() => process.isReady || cluster.problems.length > 0);
    return process;
  };
  for (const name of engines) await start(name);
  await pass(1100);

  const ready = () => Object.values(brokers).filter((process) => process.isReady && !process.isLeaving);
  const record = () =>
    ready()
      .map(({ runtime }) => runtime.clusterRecord)
      .sort((a, b) => b.edition - a.edition)[0];
  const stepOf = (engine) => record().removals?.find((removal) => removal.engine === engine)?.step;
  const ask = (engine, asked = ready().at(-1)) => settled(asked.runtime.removals.remove(engine));
  const removed = async (engine) => {
    await until(() => stepOf(engine) === "removed");
    await pass(2000);
    expect(cluster.problems).toEqual([]);
  };
  return {
    ...brokers,
    network,
    cluster,
    clock,
    pass,
    until,
    settled,
    start,
    record,
    stepOf,
    ask,
    removed,
    async remove(engine) {
      expect(await ask(engine)).not.toBeInstanceOf(Refusal);
      await removed(engine);
    },
    /** All that an address holds, taken on one engine. */
    async take(address, engine, receiverOptions = {}) {
      const client = clientOf(brokers[engine]);
      await pass(100);
      const receiver = client.receiver(address, receiverOptions);
      await pass(200);
      const received = receiver.take();
      for (const each of received) each.accept();
      client.close();
      await pass(100);
      return received.map(({ message }) => message.body);
    },
    /** Homeward's client, which tries the hosts in this order. */
    connect(hosts, connectOptions = {}) {
      const dial = ({ host }, connect) => {
        const pipe = new Pipe(clock);
        const process = brokers[host];
        pipe.ends.push(connect(pipe.transportTo(1)));
        if (process.alive && process.reachable) pipe.ends.push(process.serve(pipe.transportTo(0)));
        else clock.atEndOfTurn(() => pipe.cut());
        pipe.stalled = pipe.ends.length < 2;
        return pipe.ends[0];
      };
      const urls = [...hosts].map((host) => `amqp://${host}`);
      return settled(AmqpClient.open(urls, { onError() {}, ...connectOptions }, { clock, dial }));
    },
  };
}

import { crc32 } from "node:zlib";
import { encodeChanges, type LogChange } from "../../src/store/log/changes.ts";
import type { Change } from "../../src/store/store.ts";
import { Network, routesTo } from "../support/network.ts";
import { noLocalFilter, Peer } from "../support/peer.ts";
import { persistent } from "../support/scene.ts";
import { sampleMessages } from "./amqp-samples.ts";

// Real stores for the fuzzer to start from. They are those of the engine B, whose neighbour is A.

const GLOBAL = { global: true };
const PEER = { heartbeats: false };

export const A = { queues: { q: GLOBAL }, topics: { t: GLOBAL } };
export const B = { routes: routesTo("A"), queues: { "q@A": GLOBAL, own: { maxDeliveries: 2 } }, topics: { t: GLOBAL } };

const HISTORIES = [
  function queue({ b }) {
    b.sender("own").sendAll(sampleMessages()[0], persistent("second"), persistent("third"));
    const [first, second] = b.receiver("own", { credit: 2 }).take();
    first.fail();
    second.accept();
  },
  function subscriptions({ b }) {
    const filter = { any: noLocalFilter() };
    b.receiver("topic://t", { name: "gone", source: { durable: 2, filter } }).detach();
    b.receiver("topic://t", { name: "kept", selector: "n IS NULL", source: { durable: 2 } }).suspend();
    b.sender("topic://t").send(persistent("published"));
  },
  function outbox({ network, a, b }) {
    a.receiver("topic://t", { name: "far", source: { durable: 2 } }).suspend();
    b.sender("q").send(persistent("arrives", { reply_to: "own" }));
    network.wire("A", "B").cut();
    b.sender("q").send(persistent("waits", { ttl: 60_000 }));
    b.sender("topic://t").send(persistent("published"));
  },
  function remoteConsumer({ a, b }) {
    a.sender("q").send(persistent("lent"));
    b.receiver("q", { credit: 1 });
  },
];

/** A message with an even sequence gets a shared body, so that the seeds have both kinds. */
function asLogged(change: Change): LogChange[] {
  if (change.kind !== "add" || change.entry.sequence % 2 === 1) return [change];
  const { queueId, entry, message } = change;
  const bodyId = crc32(message);
  return [
    { kind: "add-body", bodyId, message },
    { kind: "add-shared", queueId, entry, bodyId, head: Buffer.alloc(0) },
  ];
}

/** For each history, all the changes that B committed. */
export function histories() {
  return HISTORIES.map((live) => {
    const network = new Network({ A, B });
    const { store } = network.brokers.B;
    const changes: Buffer[] = [];
    const commit = store.commit.bind(store);
    store.commit = (given: Change[], done) => {
      changes.push(...given.flatMap(asLogged).map((change) => encodeChanges([change])));
      commit(given, done);
    };
    network.clock.run(100);
    live({ network, a: new Peer(network.brokers.A, PEER), b: new Peer(network.brokers.B, PEER) });
    return changes;
  });
}

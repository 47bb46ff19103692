import { Network, routesTo } from "../support/network.ts";
import { noLocalFilter, Peer } from "../support/peer.ts";
import { persistent } from "../support/scene.ts";
import { VirtualBroker } from "../support/virtual-broker.ts";
import { frame, HEARTBEAT } from "../support/wire.ts";
import { sampleMessages } from "./amqp-samples.ts";
import { record } from "./script.ts";

// Real conversations for the fuzzer to start from: of rhea's frames, of our client, and of another engine.

export const BROKER = {
  name: "A",
  maxMessageSize: 2048,
  queues: {
    q: { global: true, maxDeliveries: 2, redeliveryDelay: 100 },
    small: { maxMessages: 1, overflow: "block", expiry: 1000, exclusive: true },
  },
  topics: { t: { global: true, maxMessages: 2, overflow: "discard-old" } },
};

const PEER = { heartbeats: false };

const SCRIPTED = [
  function outcomes(broker) {
    const peer = new Peer(broker, { ...PEER, user: "ann" });
    peer.sender("q").sendAll(...sampleMessages());
    const receiver = peer.receiver("q");
    const [first, second, third] = receiver.take();
    first.reject({ condition: "app:bad", description: "why" });
    second.modify({ delivery_failed: true, message_annotations: { tried: 1 } });
    third.release();
    broker.clock.run(200);
    receiver.take()[0].accept();
    receiver.drain();
    receiver.detach();
    peer.send("end");
    peer.close();
  },
  function transactions(broker) {
    const peer = new Peer(broker, PEER);
    const [coordinator, sender, receiver] = [peer.coordinator(), peer.sender("q"), peer.receiver("q")];
    const first = coordinator.declare();
    sender.send(persistent("a"), { txn: first });
    coordinator.commit(first);
    const second = coordinator.declare();
    receiver.take()[0].acceptIn(second);
    coordinator.rollBack(second);
  },
  function subscriptions(broker) {
    const peer = new Peer(broker, PEER);
    const source = { durable: 2, capabilities: ["topic", "shared"] };
    peer.receiver("t", { name: "s|1", selector: "n > 0 AND JMSType LIKE 'q%'", source }).suspend();
    peer.receiver("topic://*", { name: "own", source: { filter: { any: noLocalFilter() } } });
    new Peer(broker, { ...PEER, containerId: "other" }).sender("topic://t").send(sampleMessages()[0]);
    peer.receiver(undefined, { name: "s|2", source: null }).detach();
  },
  function temporaryQueues(broker) {
    const [requestor, responder] = [new Peer(broker, PEER), new Peer(broker, { ...PEER, containerId: "other" })];
    const { address } = requestor.temporary({ name: "replies" });
    requestor.sender("q").send({ message_id: "m", reply_to: address, ttl: 500, body: "?" });
    responder.receiver("q", { snd_settle_mode: 1 });
    requestor.cut();
    responder.sender().send({ to: address, correlation_id: "m", body: "!" }, { settled: true });
    new Peer(broker, PEER).temporary({ name: `replies:${address}` });
  },
  function limits(broker) {
    const peer = new Peer(broker, { ...PEER, maxFrameSize: 512, window: 1, idleTimeOut: 20_000, firstId: 2 ** 32 - 2 });
    const sender = peer.sender("small");
    sender.send("x".repeat(600), { payloadBytes: 400 });
    sender.send(persistent("waits"));
    peer.receiver("small", { source: { distribution_mode: "copy" }, credit: 1 });
    peer.openWindow(5);
    peer.write(HEARTBEAT, frame("begin", { channel: 1, next_outgoing_id: 0, incoming_window: 1, outgoing_window: 1 }));
    broker.clock.run(1500);
    peer.receiver("small", { selector: "JMSCorrelationID = 'a'", desired_capabilities: ["homeward:purge"] });
  },
];

async function ourClient() {
  const broker = new VirtualBroker(BROKER);
  const script = record(broker);
  const { clock } = broker;
  const client = await broker.connect({ clientId: "ours", application: "shop" });
  await clock.until(client.respond("q", () => "!"));
  await clock.until(client.request("q", { sku: "tea" }, { timeout: 500 }));
  await clock.until(client.close());
  return script();
}

function anotherEngine() {
  const network = new Network({ A: BROKER });
  const { A } = network.brokers;
  const script = record(A);
  const local = new Peer(A, PEER);
  local.sender("q").send(persistent("lent"));
  local.receiver("topic://t");
  const B = network.add("B", { routes: routesTo("A"), queues: { "q@A": { global: true } }, topics: BROKER.topics });
  network.clock.run(100);
  const remote = new Peer(B, PEER);
  remote.sender("q").send(persistent("sent", { reply_to: "replies" }));
  remote.sender("topic://t").send("published");
  remote.receiver("q", { selector: "n IS NULL", credit: 1 }).detach();
  network.clock.run(3000);
  return script();
}

export async function conversations() {
  const scripted = SCRIPTED.map((converse) => {
    const broker = new VirtualBroker(BROKER);
    const script = record(broker);
    converse(broker);
    return script();
  });
  return [...scripted, await ourClient(), anotherEngine()];
}

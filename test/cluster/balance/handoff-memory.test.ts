import { expect, test } from "vitest";
import { loadCostOf } from "../../../src/engine/index.ts";
import { clientOf, consumed, REDIAL_MS } from "../../peers/support.ts";
import { Network } from "../../support/network.ts";
import { VirtualCluster } from "../../support/virtual-cluster.ts";

const BODY = "x".repeat(8000);
const shareOf = (broker) => broker.engine.peering.memoryShare;

/** Engines with a `maxMemory` of 16 MiB. A stored message takes far more of it than on NATS, so that few fill it. */
function engines(names) {
  const network = new Network();
  const cluster = new VirtualCluster(network);
  for (const name of names) {
    const { store } = cluster.join(name, { maxMemory: "16 MiB" });
    store.bytesPerMessage = 8500;
  }
  network.clock.run(1000);
  return { clock: network.clock, ...cluster.brokers };
}

/** Sends until the process holds that share of its `maxMemory`, and returns the bodies. */
function fill(broker, share, { queue = "q", ...fields } = {}) {
  const client = clientOf(broker);
  const sender = client.sender(queue);
  const bodies = [];
  while (shareOf(broker) < share) {
    bodies.push(`${broker.config.engine.name}${bodies.length} ${BODY}`);
    sender.send({ durable: true, body: bodies.at(-1), ...fields });
  }
  client.close();
  return bodies;
}

function consumeAll(broker, queue = "q") {
  const receiver = clientOf(broker).receiver(queue, { credit: 100_000 });
  const bodies = [];
  for (let rounds = 0; rounds < 50; rounds++) {
    bodies.push(...consumed(receiver));
    broker.clock.run(200);
  }
  return bodies;
}

const idsOf = (bodies) => bodies.map((body) => body.split(" ")[0]).sort();

function stop(broker) {
  broker.leave();
  broker.clock.run(4000);
  expect(broker.alive).toBe(false);
}

test("a stopping engine leaves the survivor room for replies, and every request is answered", () => {
  const { clock, A, B } = engines("AB");
  const requests = [A, B].flatMap((broker) => fill(broker, 0.6, { reply_to: "replies" }));
  stop(B);
  expect(shareOf(A)).toBeGreaterThan(0.7);
  expect(shareOf(A)).toBeLessThan(0.9);

  const responder = clientOf(A);
  const [incoming, replies] = [responder.receiver("q", { credit: 100_000 }), responder.sender("replies")];
  const collector = clientOf(A).receiver("replies", { credit: 100_000 });
  const answered = [];
  const answerAll = () => {
    for (let taken = incoming.take(); taken.length > 0; taken = incoming.take()) {
      for (const request of taken) {
        expect(replies.send({ durable: true, body: request.message.body }).outcome).toBe("accepted");
        request.accept();
        answered.push(...consumed(collector));
      }
    }
  };
  answerAll();
  B.revive();
  clock.run(REDIAL_MS);
  answerAll();
  expect(idsOf(answered)).toEqual(idsOf(requests));
});

test("what one member has no room for migrates to the next", () => {
  const { A, B, C } = engines("ABC");
  const sent = [...fill(A, 0.6), ...fill(B, 0.6)];
  stop(B);
  expect(shareOf(A)).toBeLessThan(0.9);
  expect(idsOf(consumeAll(C))).toEqual(idsOf(sent));
});

test("a drain lists what finds no room as staying, and goes on when there is room", () => {
  const { clock, A, B } = engines("AB");
  fill(A, 0.78, { queue: "other" });
  const { length } = fill(B, 0.3);
  clock.run(1000);
  const answers = [];
  B.hosted.drain.ask("B", true, (answer) => answers.push(answer));
  clock.run(1000);
  expect(answers).toMatchObject([{ handingOver: [], staying: [{ queue: "q", messages: length }] }]);
  consumeAll(A, "other");
  expect([A.queue("q").depth, B.queue("q").depth]).toEqual([length, 0]);
});

test("many queues that migrate at once do not fill the survivor", () => {
  const { clock, A, B } = engines("AB");
  fill(A, 0.7);
  const queues = Array.from({ length: 12 }, (_, index) => `q${index}`);
  const sent = queues.map((queue, index) => fill(B, 0.05 * (index + 1), { queue }));
  B.leave();
  clock.run(30_000);
  expect([B.alive, shareOf(A) < 0.9]).toEqual([false, true]);
  B.revive();
  clock.run(REDIAL_MS);
  consumeAll(A);
  expect(queues.map((queue) => idsOf(consumeAll(A, queue)))).toEqual(sent.map(idsOf));
});

test("non-persistent messages are left with a member that has room", () => {
  const { clock, A, B, C } = engines("ABC");
  fill(A, 0.78, { queue: "other" });
  const sent = fill(B, 0.5, { durable: false, group_id: "stays", queue: "q@B" });
  clock.run(1000);
  stop(B);
  expect([shareOf(A) < 0.8, shareOf(C) > 0.45]).toEqual([true, true]);
  B.revive();
  clock.run(REDIAL_MS);
  expect(idsOf(consumeAll(A))).toEqual(idsOf(sent));
});

test("non-persistent messages that no member has room for are counted in the log, and the survivor goes on", () => {
  const { clock, A, B } = engines("AB");
  fill(A, 0.78, { queue: "other" });
  const sent = fill(B, 0.5, { durable: false });
  clock.run(1000);
  stop(B);
  expect(shareOf(A)).toBeLessThan(0.86);
  const [{ messages: lost }] = B.routeLog.filter(({ message }) =>
    message.startsWith("non-persistent messages are lost"),
  );
  B.revive();
  clock.run(REDIAL_MS);
  expect(consumeAll(B).length + lost).toBe(sent.length);
});

test("messages that were left with a member wait there for room in the next run, and can still be consumed", () => {
  const { clock, A, B } = engines("AB");
  const unstored = fill(B, 0.5, { durable: false, group_id: "stays", queue: "q@B" });
  stop(B);
  B.config.maxMemoryBytes /= 4;
  B.revive();
  clock.run(REDIAL_MS);
  expect(shareOf(B)).toBeGreaterThan(0.8);
  expect(shareOf(B)).toBeLessThan(0.86);
  expect(idsOf(consumeAll(A))).toEqual(idsOf(unstored));
});

test("the estimate of a store's cost is what an engine takes once it has started on it", () => {
  const { A, B } = engines("AB");
  B.kill();
  A.store.nextCheckpoint = () => "whole";
  fill(A, 0.1, { durable: false });
  fill(A, 0.3);
  fill(A, 0.5, { queue: "q@B" });
  const estimate = loadCostOf(A.store);
  A.crash();
  expect((shareOf(A) * A.config.maxMemoryBytes) / estimate).toBeCloseTo(1, 2);
});

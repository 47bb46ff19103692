import { expect, test } from "vitest";
import { copyOfStore } from "../support/copy-of-store.ts";
import { Network, routesTo } from "../support/network.ts";
import { bodiesIn, persistent } from "../support/scene.ts";
import { VirtualCluster } from "../support/virtual-cluster.ts";
import { clientOf, GLOBAL, REDIAL_MS, routeOf } from "./support.ts";

/** Engine B of a cluster has sent `first` to X, which is outside it. Then its process froze, and another took B over. */
function takenOver(first) {
  const network = new Network({ X: { queues: { q: GLOBAL } } });
  const { clock, brokers } = network;
  const cluster = new VirtualCluster(network);
  const former = cluster.join("B", { routes: routesTo("X") });
  clock.run(1000);
  clientOf(former).sender("q@X").send(first);
  network.wire("B", "X").cut();
  former.store.hold();

  const successor = network.add("successor", { name: "B", routes: routesTo("X") }, cluster);
  successor.kill();
  successor.store.commit(copyOfStore(former.store), () => {});
  clock.run();
  successor.revive();
  clock.run(REDIAL_MS);

  const wire = network.wire("successor", "X");
  const sendUnconfirmed = (message) => {
    const sender = clientOf(successor).sender("q@X");
    sender.send(message.durable ? persistent("confirmed") : "confirmed");
    wire.block("X");
    sender.send(message);
    wire.cut();
    wire.unblock("X");
  };
  /** The former process has the route for a while, and then its successor has it again. */
  const wakeFormer = () => {
    network.wire("B", "X").heal();
    clock.run(2 * REDIAL_MS);
    expect(routeOf(former, "X").state).toBe("up");
    clientOf(former).sender("q@X").send("woken");
    former.kill();
    wire.heal();
    clock.run(2 * REDIAL_MS);
    expect(routeOf(successor, "X").state).toBe("up");
  };
  return { X: brokers.X, successor, clock, sendUnconfirmed, wakeFormer };
}

test.each([
  ["a persistent message", persistent("first"), persistent("unconfirmed")],
  ["a non-persistent message", persistent("first"), "unconfirmed"],
  ["a message from an outbox that had stored nothing", "first", "unconfirmed"],
])("%s is not doubled by a process that links after its engine was taken over", (_, first, message) => {
  const { X, sendUnconfirmed, wakeFormer } = takenOver(first);
  sendUnconfirmed(message);
  wakeFormer();
  expect(bodiesIn(X).filter((body) => body !== "woken")).toEqual(["first", "confirmed", "unconfirmed"]);
});

test("nor is it if the receiving engine has restarted, and knows of no takeover", () => {
  const { X, sendUnconfirmed, wakeFormer } = takenOver(persistent("first"));
  sendUnconfirmed(persistent("unconfirmed"));
  X.crash();
  wakeFormer();
  expect(bodiesIn(X)).toEqual(["first", "confirmed", "unconfirmed"]);
});

test("a cluster that is restored from a backup is heard again, though its epoch has gone back", () => {
  const network = new Network({ X: { queues: { q: GLOBAL } } });
  const { clock, brokers } = network;
  const B = new VirtualCluster(network).join("B", { routes: routesTo("X") });
  const send = (body) => {
    clock.run(REDIAL_MS);
    clientOf(B).sender("q@X").send(persistent(body));
    clock.run(1000);
  };
  send("before the backup");
  const backup = copyOfStore(B.store);
  B.crash();
  send("after the backup");
  B.kill();
  B.store.commit(backup, () => {});
  clock.run();
  B.epoch = 0;
  B.revive();
  send("after the restore");
  expect(bodiesIn(brokers.X)).toEqual(["before the backup", "after the backup", "after the restore"]);
});

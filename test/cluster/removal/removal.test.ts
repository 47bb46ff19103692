import { expect, test } from "vitest";
import { clientOf, consumed, pathOf } from "../../peers/support.ts";
import { allQueuesOf } from "../../support/engine-internals.ts";
import { routesTo } from "../../support/network.ts";
import { temporaryOf } from "../balance/support.ts";
import { numbered, persistent, processes } from "./support.ts";

const DURABLE = { name: "audit", source: { durable: 2, expiry_policy: "never" } };
const QUEUES = { only: { engines: ["A"] }, scoped: { scope: "local" }, "homed@A": {}, single: { exclusive: true } };

test("the senior engine is removed, and all that it held is on the others, in order", async () => {
  const { A, B, C, cluster, pass, remove, take, record } = await processes({ queues: QUEUES });
  const a = clientOf(A, { containerId: "till" });
  const subscriber = a.receiver("topic://news", DURABLE);
  await pass(500);
  subscriber.suspend();
  const addresses = ["plain", "only", "scoped", "homed", "single", "topic://news"];
  for (const address of addresses) a.sender(address).sendAll(...persistent(numbered("m", 20)));
  a.sender("grouped").sendAll(...persistent(numbered("m", 20), { group_id: "g" }));
  a.sender("fleeting").send({ body: "not stored" });
  a.sender("later").send({ durable: true, body: "due", message_annotations: { "x-opt-delivery-delay": 20_000 } });
  a.sender("refused").send({ durable: true, body: "dead" });
  const refusing = a.receiver("refused");
  await pass(500);
  refusing.expect().reject();

  await remove("A");

  expect(A.alive).toBe(false);
  expect(record().engines).toEqual(["B", "C"]);
  expect(cluster.stores.has("A")).toBe(false);
  expect(await cluster.leaseOf("A")).toBeUndefined();
  for (const process of [B, C]) {
    const { routes, engines } = process.peers.status();
    expect([...routes, ...engines].map(({ name }) => name)).not.toContain("A");
    expect(allQueuesOf(process).filter(({ name }) => /outbox\.A\.|@A$/.test(name))).toEqual([]);
  }
  for (const address of ["plain", "only", "scoped@A", "homed", "single", "grouped"])
    expect(await take(address, "C"), address).toEqual(numbered("m", 20));
  expect(await take("fleeting", "C")).toEqual(["not stored"]);
  expect(await take("$sys.undelivered", "C")).toEqual(["dead"]);
  const resumed = clientOf(C, { containerId: "till" });
  await pass(100);
  const again = resumed.receiver("topic://news", DURABLE);
  const waiting = resumed.receiver("later");
  await pass(1000);
  expect(again.bodies()).toEqual(numbered("m", 20));
  waiting.expectSilence();
  await pass(10_000);
  waiting.expect({ body: "due" });
});

/** Sends a numbered message every few milliseconds, and knows which were accepted. */
function keepSending(process, address) {
  const sender = clientOf(process).sender(address);
  const sent = [];
  return {
    async during(pass, isOver) {
      while (!isOver()) {
        if (process.alive) sent.push(sender.send({ durable: true, body: sent.length }));
        await pass(15);
      }
    },
    accepted: () => sent.flatMap(({ outcome }, body) => (outcome === "accepted" ? body : [])),
  };
}

test.each(["B", "C"])("a sender on %s keeps its order, and an attached consumer goes on", async (engine) => {
  const site = await processes({ queues: QUEUES });
  const { pass, ask, stepOf, clock } = site;
  const receiver = clientOf(site.C).receiver("only@A");
  const stream = keepSending(site[engine], "only");
  await ask("A");
  await stream.during(pass, () => stepOf("A") === "removed");
  const untilMs = clock.now() + 200;
  await stream.during(pass, () => clock.now() > untilMs);
  await pass(1000);
  expect(stream.accepted().length).toBeGreaterThan(15);
  expect(consumed(receiver)).toEqual(stream.accepted());
});

// A is removed, B is its successor, and C sends.
const CRASHES = [
  ["A", "draining"],
  ["A", "closed"],
  ["C", "closed"],
  ["B", "closed"],
  ["B", "emptied"],
  ["A", "deleting"],
];

test.each(CRASHES)("%s dies at the step %s, and nothing is lost, doubled or reordered", async (name, step) => {
  const site = await processes({ queues: QUEUES });
  const { A, C, pass, ask, stepOf, removed, take, until } = site;
  clientOf(A)
    .sender("only")
    .sendAll(...persistent(numbered("old", 20)));
  await pass(100);
  await ask("A");
  const sender = clientOf(C).sender("only");
  const sent = [];
  while (stepOf("A") !== step) {
    if (site.clock.now() % 50 === 0) sent.push(sender.send({ durable: true, body: sent.length }));
    await pass(1);
  }
  site[name].kill();
  await removed("A");
  if (name !== "A") await site.start(name);
  await until(() => site.cluster.processOf("B")?.name === "B");

  const bodies = await take("only", "B");
  const accepted = sent.filter(({ outcome }) => outcome === "accepted").length;
  expect(bodies.length).toBeGreaterThanOrEqual(20 + accepted);
  expect(bodies).toEqual([...numbered("old", 20), ...sent.keys()].slice(0, bodies.length));
  expect(site.cluster.stores.has("A")).toBe(false);
});

test("a message that the engine took, and whose confirmation was lost, is not sent to its successor too", async () => {
  const { C, network, pass, ask, removed, take, stepOf, until } = await processes({ queues: QUEUES });
  const sender = clientOf(C).sender("only");
  await ask("A");
  await until(() => stepOf("A") === "draining");
  const wire = network.wire("A", "C");
  wire.block("A");
  sender.sendAll(...persistent(numbered("m", 5)));
  await pass(500);
  wire.cut();
  wire.unblock("A");
  await pass(3000);
  wire.heal();
  await removed("A");
  expect(await take("only", "B")).toEqual(numbered("m", 5));
});

test.each(["ABC", "ACB"])("a requestor that tries %s keeps its reply queue, and its late replies", async (hosts) => {
  const { connect, remove, settled, until } = await processes();
  const [requestor, responder] = [await connect(hosts), await connect("C")];
  const requests = [];
  await settled(
    responder.respond("quotes", ({ replyTo }) => new Promise((answer) => requests.push({ replyTo, answer }))),
  );
  const early = requestor.request("quotes", "tea", { timeout: 60_000 });
  await until(() => requests.length === 1);
  await remove("A");
  const late = requestor.request("quotes", "coffee");
  await until(() => requests.length === 2);
  for (const { answer, replyTo } of requests) answer(replyTo);
  expect((await settled(early)).body).toMatch(/^\$TMP\$\.A\./);
  expect((await settled(late)).body).toBe(requests[1].replyTo);
});

test.each(["B", "C"])(
  "an owner that keeps its address, as Qpid JMS does, gets every reply on %s in order",
  async (name) => {
    const site = await processes();
    const { pass, ask, stepOf, clock } = site;
    let owner = clientOf(site.A, { containerId: "till" });
    const { address } = temporaryOf(owner);
    const sender = clientOf(site.C).sender(address);
    let receiver = owner.receiver(address);
    const bodies = [];
    let sent = 0;
    const goOn = async (isOver, isSending = true) => {
      while (!isOver()) {
        bodies.push(...consumed(receiver));
        if (owner.closeError) {
          owner = clientOf(site[name], { containerId: "till", obliging: true });
          expect(temporaryOf(owner, address).address).toBe(address);
          receiver = owner.receiver(address);
        }
        if (isSending) sender.send({ body: sent++ });
        await pass(10);
      }
    };
    owner.obliging = true;
    await ask("A");
    await goOn(() => stepOf("A") === "removed");
    const removedAtMs = clock.now();
    await goOn(() => clock.now() > removedAtMs + 300);
    await goOn(() => clock.now() > removedAtMs + 1000, false);
    expect(bodies).toEqual([...Array(sent).keys()]);
  },
);

test("messages that went through the engine to one outside take another path, in order and once", async () => {
  const site = await processes();
  const { network, C, pass, ask, stepOf, removed, settled } = site;
  network.wire("R", "B").cut();
  const R = network.add("R", { routes: routesTo("A", "B"), queues: { q: { global: true } } });
  await pass(50);
  network.wire("R", "B").heal();
  await pass(500);
  expect(pathOf(C, "R")).toEqual(["A", "R"]);
  const stream = keepSending(C, "q@R");
  await ask("A");
  await stream.during(pass, () => stepOf("A") === "removed");
  await removed("A");
  expect(pathOf(C, "R")).toEqual(["B", "R"]);
  expect(clientOf(R).receiver("q").bodies()).toEqual(stream.accepted());
  expect(await settled(R.peers.forgetting.forget("A"))).toEqual({ configuredOn: ["R"] });
});

test("a reply whose owner never returns is dropped by name", async () => {
  const { A, B, C, remove, pass } = await processes({ replyGrace: "10s" });
  const { address } = clientOf(A).temporary();
  await remove("A");
  clientOf(C).sender(address).send({ body: "too late" });
  await pass(15_000);
  expect(B.engine.management.recentDrops()).toMatchObject([{ address }]);
});

test("six engines that have gone for good delay no takeover, and can all be removed at once", async () => {
  const site = await processes({}, "ABCDEFGHI");
  const { A, cluster, clock, until, pass, ask, removed, take, record } = site;
  const gone = [..."DEFGHI"];
  for (const name of gone) clientOf(site[name]).sender("q").send({ durable: true, body: name });
  await pass(100);
  for (const name of gone) site[name].kill();
  await until(() => gone.every((name) => cluster.processOf(name)));
  await pass(1000);

  const diedAtMs = clock.now();
  site.C.kill();
  await until(() => cluster.processOf("C"));
  expect(clock.now() - diedAtMs).toBeLessThan(7500);

  for (const name of gone) await ask(name, A);
  await removed("I");
  expect(record().engines).toEqual(["A", "B", "C"]);
  expect((await take("q", "A")).sort()).toEqual(gone);
});

test("a removed engine's process hands back what it stood in for, and its name joins only with startEmpty", async () => {
  const site = await processes({ queues: QUEUES }, "ABCD");
  const { cluster, until, remove, start, take, record, pass } = site;
  site.D.kill();
  await until(() => cluster.processOf("D"));
  const { name } = cluster.processOf("D");
  const staying = name === "C" ? "B" : "C";
  clientOf(site[staying])
    .sender("only")
    .sendAll(...persistent(["kept"]));
  await remove(name);
  await until(() => cluster.processOf("D"), 3000);
  expect(cluster.processOf("D").name).not.toBe(name);

  (await start(name)).kill();
  expect(cluster.problems.splice(0)).toEqual([expect.stringContaining("has been removed from this cluster")]);
  const afresh = await start(name, { startEmpty: true });
  await pass(3000);
  expect(record().engines.at(-1)).toBe(name);
  clientOf(site[staying]).sender(`q@${name}`).send({ durable: true, body: "new" });
  await pass(100);
  expect(afresh.queue("q").depth).toBe(1);
  expect(await take("only", staying)).toEqual(["kept"]);
  expect(cluster.problems).toEqual([]);
});

test("a process that was cut off while its engine was removed ends, and brings nothing back", async () => {
  const { A, cluster, network, until, remove, pass, record } = await processes();
  A.link.break();
  for (const other of "BC") network.wire("A", other).silence();
  await until(() => cluster.processOf("A") !== A && cluster.processOf("A"));
  await remove("A");
  A.link.mend();
  for (const other of "BC") network.wire("A", other).heal();
  await until(() => !A.alive);
  await pass(2000);
  expect(await cluster.leaseOf("A")).toBeUndefined();
  expect(record().engines).toEqual(["B", "C"]);
  expect(cluster.problems).toEqual([]);
});

test("the last engine, the last process and an unknown name are refused, and a repeat is not", async () => {
  const { A, B, cluster, ask, until, remove } = await processes({}, "AB");
  B.kill();
  await until(() => cluster.processOf("B") === A);
  expect((await ask("A")).detail).toContain("no engine that would stay has a process of its own");
  await remove("B");
  expect(await ask("B")).toMatchObject({ step: "removed", done: true, successor: "A" });
  expect((await ask("A")).detail).toContain("is the last engine");
  expect((await ask("Z")).detail).toBe('there is no engine "Z"; the known ones are A');
});

test("a successor that is removed in turn passes on the names that it stood for", async () => {
  const { C, ask, removed, take } = await processes({ queues: QUEUES });
  clientOf(C)
    .sender("scoped@A")
    .sendAll(...persistent(["first", "second"]));
  await ask("A");
  await removed("A");
  await ask("B");
  await removed("B");
  expect(await take("scoped@A", "C")).toEqual(["first", "second"]);
});

import { expect, test } from "vitest";
import { COPY, chain, clientOf, GLOBAL, outboxesOf } from "./support.ts";

/** B dials A, so A knows it only from its link. */
const headOffice = () => chain({ A: {}, B: { queues: { q: GLOBAL } } });
const forget = (broker, engine) => broker.clock.until(broker.peers.forgetting.forget(engine));

test("an engine that is gone is forgotten, and what waited for it is dead-lettered in order", async () => {
  const { A, B, a, clock } = headOffice();
  const [sender, consumer] = [a.sender("q@B"), a.receiver("q@B")];
  B.kill();
  clock.run(1000);
  sender.sendAll({ durable: true, body: "first" }, { body: "not stored" }, { durable: true, body: "second" });

  expect(await forget(A, "B")).toEqual({ configuredOn: [], waitingFor: undefined });
  clock.run(1000);
  expect(consumer.error.description).toContain('engine "B" has been removed');
  expect(A.engine.management.recentDrops()).toHaveLength(3);
  A.crash();
  expect(A.peers.status()).toMatchObject({ routes: [], engines: [], outboxes: [] });
  const letters = clientOf(A).receiver("$sys.undelivered", COPY).take();
  expect(letters.map(({ message }) => message.body)).toEqual(["first", "second"]);
  expect(Object.values(letters[0].message.message_annotations)).toContain("q@B");
  expect(clientOf(A).sender("q@B").error.description).toContain("unknown engine");
});

test("an engine that is in reach is not forgotten, and one that returns is known again", async () => {
  const { A, B, a, clock } = headOffice();
  expect((await forget(A, "B")).detail).toContain("is in reach");
  B.kill();
  clock.run(1000);
  await forget(A, "B");
  B.revive();
  clock.run(1000);
  a.sender("q@B").send({ durable: true, body: "hello again" });
  clock.run(1000);
  expect(B.queue("q").depth).toBe(1);
  expect(outboxesOf(A)).toEqual([]);
});

test("forgetting says whose configuration still names the engine", async () => {
  const { A, B, clock } = headOffice();
  A.kill();
  clock.run(1000);
  expect(await forget(B, "A")).toMatchObject({ configuredOn: ["B"] });
  expect(B.peers.status().routes).toEqual([]);
});

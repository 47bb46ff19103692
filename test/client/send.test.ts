import { expect, test } from "vitest";
import { bodiesOf, failureOf, range, twoClients, watch } from "../support/clients.ts";

const NARROW = { queues: { narrow: { maxMessages: 1, overflow: "block" } } };

test("five thousand sends wait while the broker withholds credit, and then all arrive in order", async () => {
  const { clock, requestor, collect } = await twoClients({ queues: { jobs: { maxMessages: 100, overflow: "block" } } });
  const sends = range(5000).map((n) => watch(requestor.send("jobs", n)));
  await clock.pass(2000);
  expect(sends.filter(({ state }) => state === "pending")).toHaveLength(4900);
  expect(bodiesOf(await collect("jobs", { concurrency: 100 }))).toEqual(range(5000));
  expect(sends.filter(({ state }) => state !== "resolved")).toEqual([]);
});

test("a full queue holds up no other", async () => {
  const { clock, requestor } = await twoClients(NARROW);
  for (const n of range(1500)) watch(requestor.send("narrow", n));
  await expect(clock.until(requestor.send("wide", "tea"), 0)).resolves.toHaveProperty("messageId");
});

test("a send that times out says whether it may still arrive", async () => {
  const { clock, requestor } = await twoClients(NARROW);
  const sends = range(1500).map((n) => watch(requestor.send("narrow", n, { timeout: 500 })));
  await clock.pass(500);
  expect(sends[1].error).toMatchObject({ code: "timeout", message: expect.stringContaining("may still be accepted") });
  expect(sends[1499].error.message).toContain("never sent, because the broker gave no credit");
});

test("a message expires after its ttl", async () => {
  const { broker, clock, send } = await twoClients();
  await send("jobs", "sweep", { ttl: "2s" });
  await clock.pass(1999);
  expect(broker.queue("jobs").depth).toBe(1);
  await clock.pass(1);
  expect(broker.queue("jobs").depth).toBe(0);
});

test("a refused send does not spoil the next", async () => {
  const { send, collect } = await twoClients({ maxMessageSize: 4096, queues: { jobs: { maxMessages: 1 } } });
  expect((await failureOf(send("jobs", "x".repeat(5000)))).code).toBe("too-large");
  await send("jobs", "first");
  expect((await failureOf(send("jobs", "second"))).code).toBe("queue-full");
  const jobs = await collect("jobs");
  await send("jobs", "third");
  expect(bodiesOf(jobs)).toEqual(["first", "third"]);
});

test("a client may send to more queues than it keeps links for", async () => {
  const { broker, clock, requestor } = await twoClients();
  for (const first of [0, 300, 0])
    await clock.until(Promise.all(range(300).map((n) => requestor.send(`q${first + n}`, n))));
  expect(range(600).map((n) => broker.queue(`q${n}`).depth)).toEqual(range(600).map((n) => (n < 300 ? 2 : 1)));
});

test("a delayed message is kept from consumers until its time, and holds up no other", async () => {
  const { clock, send, collect } = await twoClients();
  const messages = await collect("jobs");
  await send("jobs", "later", { delay: "5s" });
  await send("jobs", "now");
  await clock.pass(4999);
  expect(bodiesOf(messages)).toEqual(["now"]);
  await clock.pass(1);
  expect(bodiesOf(messages)).toEqual(["now", "later"]);
});

test("the messages of a group go to one consumer, in order", async () => {
  const { clock, send, collect } = await twoClients();
  const consumers = [await collect("jobs"), await collect("jobs")];
  for (const [n, group] of [..."aabbab"].entries()) await send("jobs", n, { group });
  await clock.pass();
  for (const [group, expected] of Object.entries({ a: [0, 1, 4], b: [2, 3, 5] })) {
    const shares = consumers.map((messages) => bodiesOf(messages.filter((message) => message.group === group)));
    expect(shares).toContainEqual(expected);
  }
});

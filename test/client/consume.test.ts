import { expect, onTestFinished, test, vi } from "vitest";
import { RELEASED } from "../../src/amqp/frames/outcomes.ts";
import { Receiver } from "../../src/amqp/link/receiver.ts";
import { bodiesOf, heldHandler, range, twoClients } from "../support/clients.ts";

test("messages are handled one at a time, and each is acknowledged when its handler returns", async () => {
  const { broker, clock, send, consume } = await twoClients();
  const { held, handler } = heldHandler();
  await consume("jobs", handler);
  for (const n of range(3)) await send("jobs", n);
  for (const n of range(3)) {
    expect(held.map(({ message }) => message.body)).toEqual(range(n + 1));
    expect(broker.queue("jobs").depth).toBe(3 - n);
    held[n].finish();
    await clock.pass();
  }
  expect(broker.queue("jobs").depth).toBe(0);
});

test("concurrency lets several run at once", async () => {
  const { send, consume } = await twoClients();
  const { held, handler } = heldHandler();
  await consume("jobs", handler, { concurrency: 3 });
  for (const n of range(5)) await send("jobs", n);
  expect(held).toHaveLength(3);
});

test("a handler that throws is reported, and gets the message again with a higher count", async () => {
  const { broker, send, consume } = await twoClients();
  const counts = [];
  await consume("jobs", ({ deliveryCount }) => {
    if (counts.push(deliveryCount) < 3) throw new Error("not yet");
  });
  const { messageId } = await send("jobs", "sweep");
  expect(counts).toEqual([1, 2, 3]);
  expect(broker.errors).toMatchObject(range(2).map(() => ({ code: "handler-threw", requestId: messageId })));
  expect(broker.queue("jobs").depth).toBe(0);
});

test("a selector compares numeric properties, and leaves the other messages", async () => {
  const { broker, send, collect } = await twoClients();
  for (const size of [1, 2.5, 2 ** 40]) await send("jobs", size, { properties: { size } });
  expect(bodiesOf(await collect("jobs", { selector: "size > 2" }))).toEqual([2.5, 2 ** 40]);
  expect(broker.queue("jobs").depth).toBe(1);
});

test("a handler may close its own consumer, which then takes no further message", async () => {
  const { broker, clock, send, consume, collect } = await twoClients();
  const { held, handler } = heldHandler();
  for (const n of range(3)) await send("jobs", n);
  const consumer = await consume("jobs", (message) => handler(message).then(() => void consumer.close()));
  held[0].finish();
  await clock.until(consumer.closed);
  expect(broker.queue("jobs").consumers).toBe(0);
  expect(await collect("jobs")).toMatchObject([1, 2].map((body) => ({ body, deliveryCount: 1 })));
});

test("a message that is on its way when the consumer closes goes back unmarked", async () => {
  for (const turns of range(8)) {
    const { clock, requestor, send, consume, collect } = await twoClients();
    const taken = [];
    await send("jobs", "warm-up", { persistent: false });
    const consumer = await consume("jobs", (message) => taken.push(message));
    const sending = requestor.send("jobs", "sweep", { persistent: false });
    for (const _ of range(turns)) clock.step();
    await clock.until(Promise.all([consumer.close(), sending]));
    const all = [...taken, ...(await collect("jobs"))];
    expect(all).toMatchObject([{ body: "warm-up" }, { body: "sweep", deliveryCount: 1 }]);
  }
});

test("a message that is released every time does not spin, and is not dead-lettered", async () => {
  const { broker, clock, send, collect } = await twoClients({ queues: { jobs: { maxDeliveries: 3 } } });
  await send("jobs", "sweep");
  // Our client has no option to release, so its outcomes are replaced.
  const { settle } = Receiver.prototype;
  const releasing = vi.spyOn(Receiver.prototype, "settle").mockImplementation(function (delivery) {
    settle.call(this, delivery, RELEASED);
  });
  onTestFinished(() => releasing.mockRestore());
  const deliveries = await collect("jobs");
  await clock.pass(10_000);
  expect(deliveries.length).toBeGreaterThan(3);
  expect(deliveries.length).toBeLessThan(30);
  expect(broker.queue("jobs").depth).toBe(1);
});

import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { spawnBrokerUnder } from "../support/broker-process.ts";
import { clientOf, socketBroker, take } from "../support/socket-broker.ts";
import { scratchFolder } from "./support.ts";

/** A limit on the size of files is the full disk that any user can make. Node ignores the signal that comes with it. */
const CRAMPED = ["sh", "-c", 'ulimit -f 8192; exec "$@" 2>/dev/null', "sh"];

test("a full disk refuses sends with the cause, lets consumers go on, and loses nothing that was accepted", async () => {
  const data = scratchFolder();
  const cramped = await spawnBrokerUnder(CRAMPED, "--data", data);
  const client = await clientOf(cramped.url);
  await client.send("other", "waiting");
  const accepted = [];
  let refusal: Error | undefined;
  while (refusal === undefined) {
    const body = String(accepted.length).padEnd(50_000);
    refusal = await client.send("orders", body).then(
      () => void accepted.push(body),
      (error) => error,
    );
  }
  expect(refusal.message).toMatch(/could not be stored: the disk is full/);
  expect(accepted.length).toBeGreaterThan(3);

  expect(await take(client, "other")).toMatchObject([{ body: "waiting" }]);
  await client.send("other", "not stored", { persistent: false });
  expect(await take(client, "other")).toMatchObject([{ body: "not stored" }]);
  await cramped.stop();

  const roomy = await socketBroker({ data });
  const restarted = await roomy.connect();
  expect((await roomy.queue("orders")).depth).toBe(accepted.length);
  await restarted.send("orders", "new".padEnd(2_000_000));
  const taken = await take(restarted, "orders", accepted.length + 1);
  expect(taken.slice(0, -1).map(({ body }) => body)).toEqual(accepted);
});

async function filledBroker(data = scratchFolder()) {
  const { url, httpUrl, stop } = await spawnBrokerUnder(CRAMPED, "--data", data);
  const client = await clientOf(url);
  const send = () => client.send("orders", randomBytes(100_000)).then(Boolean, () => false);
  let accepted = 0;
  while (await send()) accepted++;
  return { client, httpUrl, send, accepted, stop };
}

test("a broker on a full disk takes sends again once consumers have made room", async () => {
  const { client, send, accepted } = await filledBroker();
  await take(client, "orders", accepted);
  await expect.poll(send, { timeout: 20_000 }).toBe(true);
});

test("the room that a single commit makes on a full disk takes the very next send", async () => {
  const { httpUrl, send, accepted } = await filledBroker();
  const purge = await fetch(`${httpUrl}/api/queues/orders/messages`, { method: "DELETE" });
  expect(await purge.json()).toEqual({ purged: accepted });
  expect(await send()).toBe(true);
});

test("a broker starts on a full disk, has what was accepted and nothing else, and takes sends once that is consumed", async () => {
  const data = scratchFolder();
  const { accepted, stop } = await filledBroker(data);
  await stop();

  const { url, httpUrl } = await spawnBrokerUnder(CRAMPED, "--data", data);
  const client = await clientOf(url);
  const send = () => client.send("orders", randomBytes(100_000));
  await expect(send()).rejects.toThrow(/the disk is full/);
  const queues = await (await fetch(`${httpUrl}/api/queues`)).json();
  expect(queues).toContainEqual(expect.objectContaining({ name: "orders", depth: accepted }));
  await take(client, "orders", accepted);
  await expect.poll(() => send().then(Boolean, () => false), { timeout: 20_000 }).toBe(true);
});

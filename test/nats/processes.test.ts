import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test, vi } from "vitest";
import { spawnBroker } from "../support/broker-process.ts";
import { all, bodiesOf, echo } from "../support/clients.ts";
import { homeward } from "../support/processes.ts";
import { clientOf, deadPort, socketBroker, take } from "../support/socket-broker.ts";
import { prepareNats, startNats } from "./nats-servers.ts";
import { drainOf, flagsFor, keepSending, threeProcesses } from "./processes.ts";

const twice = (bodies) => bodies.length - new Set(bodies).size;

test("across processes, the stranded reply and its four cures, a large message and a route outside", async () => {
  const { connect, get, processes } = await threeProcesses({
    queues: { quotes: { global: true }, stranded: { gather: false }, scoped: { scope: "local" } },
    aliases: { pinned: { queue: "stranded", engines: ["C"] } },
  });
  const [requestor, responder] = [await connect("C", { target: "A" }), await connect("B")];
  await responder.respond("quotes", echo);
  expect(requestor.engine).toBe("A");

  const lost = requestor.request("quotes", "lost", { replyQueue: "stranded", timeout: 1000 });
  await expect(lost).rejects.toMatchObject({ code: "timeout" });
  for (const replyQueue of [undefined, "scoped", "pinned", "gathered"]) {
    expect((await requestor.request("quotes", "tea", { replyQueue, persistent: true })).body).toBe("tea");
  }
  expect((await get("C", "/api/queues")).filter(({ name }) => name === "quotes").map(({ engine }) => engine)).toEqual([
    "A",
    "B",
    "C",
  ]);

  const large = randomBytes(1_200_000);
  const reply = await requestor.request("quotes", large, { replyQueue: "gathered", persistent: true });
  expect(large.equals(reply.body)).toBe(true);

  const outside = await socketBroker({
    name: "X",
    routes: { C: { url: processes.C.url } },
    queues: { "quotes@A": {} },
  });
  expect((await (await outside.connect()).request("quotes", "from X", { replyQueue: "replies" })).body).toBe("from X");
});

test("after kill -9 a survivor hosts the engine, with every accepted message once, and then hands it back", async () => {
  const { connect, allAtHome, standInForB, processes, start } = await threeProcesses();
  const direct = await connect("B");
  const streams = [keepSending(direct, "q"), keepSending(await connect("A"), "q@B")];
  await Promise.all(streams.map((stream) => stream.more(300)));
  await processes.B.stop("SIGKILL");
  await standInForB();
  await Promise.all([streams[0].stop(), direct.close()]);

  const targeted = await connect("C", { target: "B" });
  await targeted.send("q", "to the stand-in");
  await start("B");
  await allAtHome();
  await streams[1].more(100);
  await streams[1].stop();

  const accepted = [...streams.flatMap((stream) => stream.accepted), "to the stand-in"];
  // B's own sender has failed over, and has gone on sending to the point of its new engine.
  expect(twice(await drainOf(targeted, "q", accepted))).toBe(0);
  expect(targeted.engine).toBe("B");
});

test("a process that was frozen commits nothing when it wakes, and then has its engine back", async () => {
  const { connect, allAtHome, standInForB, processes } = await threeProcesses();
  const stale = await connect("B");
  await stale.send("q", "before");
  processes.B.child.kill("SIGSTOP");
  const unheard = stale.send("q", "to the frozen process").then(
    () => ["to the frozen process"],
    () => [],
  );
  await standInForB();
  const current = await connect("A", { target: "B" });
  await current.send("q", "after");

  processes.B.child.kill("SIGCONT");
  const resent = await unheard;
  await allAtHome();
  await current.send("q", "last");
  expect(bodiesOf(await all(current.browse("q@B"))).sort()).toEqual(["after", "before", "last", ...resent]);
});

test("losing one NATS server loses nothing; without any, only persistent sends fail, and they say why", async () => {
  const { nats, connect, processes } = await threeProcesses();
  const [a, b] = [await connect("A"), await connect("B")];
  await b.respond("quotes", echo);
  const stream = keepSending(a, "q@B");
  await stream.more(200);
  await (await nats.leaderOf("homeward", "A")).kill();
  await stream.more(200);
  await stream.stop();

  await nats.kill();
  const refused = a.send("q", "never stored", { timeout: 30_000 });
  expect((await a.request("quotes", "tea")).body).toBe("tea");
  await expect(refused).rejects.toThrow(/could not be stored: NATS cannot be reached/);
  expect((await (await connect("C")).request("quotes", "still")).body).toBe("still");
  expect((await fetch(`${processes.A.httpUrl}/healthz`)).status).toBe(503);

  await nats.start();
  await expect.poll(async () => (await fetch(`${processes.A.httpUrl}/healthz`)).status).toBe(200);
  const bodies = await drainOf(a, "q", stream.accepted);
  expect([twice(bodies), bodies.includes("never stored")]).toEqual([0, false]);
});

test("a start that cannot join says why and how to cure it, and the cluster goes on", async () => {
  const nats = await startNats(1);
  const settings = { queues: { replies: { scope: "local" } } };
  const first = await spawnBroker(...flagsFor("A", nats, settings));
  const refusalOf = async (...flags) => {
    const { code, stderr } = await homeward(["start", "--port", "0", "--http-port", "0", ...flags]);
    expect(code).toBe(1);
    return stderr;
  };
  const other = { queues: { replies: { gather: false } } };
  expect(await refusalOf(...flagsFor("A", nats, settings))).toMatch(
    /"A" is already running in another process, at amqp.*--name/,
  );
  expect(await refusalOf(...flagsFor("B", nats, { aliases: { replies: { queue: "q" } } }))).toMatch(
    /aliases.replies: a queue has this name already.*--redefine/,
  );
  expect(await refusalOf(...flagsFor("B", nats, { cluster: { replicas: 3 } }))).toMatch(/cluster\.replicas/);
  expect(await refusalOf("--nats", `nats://127.0.0.1:${await deadPort()}`)).toMatch(/cluster\.nats/);

  const replyToOn = async ({ url }) => {
    const client = await clientOf(url);
    await client.send("asked", "tea", { replyTo: "replies" });
    return (await take(client, "asked"))[0].replyTo;
  };
  expect(await replyToOn(await spawnBroker(...flagsFor("B", nats)))).toBe("replies@B");
  await spawnBroker(...flagsFor("C", nats, other), "--redefine");
  expect(await replyToOn(first)).toBe("replies");
});

test("processes with users and TLS reach each other, and a NATS that wants a login and TLS", async () => {
  const [cert, key] = ["crt", "key"].map((kind) =>
    fileURLToPath(new URL(`../support/certificate/localhost.${kind}`, import.meta.url)),
  );
  const config = `authorization { user: bus, password: "s3cret" }\ntls { cert_file: "${cert}", key_file: "${key}" }`;
  const nats = await prepareNats(1, { config, accounts: false });
  await nats.servers[0].start();
  vi.stubEnv("NATS_PASSWORD", "s3cret");
  vi.stubEnv("APP_PASSWORD", "hush");
  const settings = {
    tls: { cert, key, ca: cert },
    users: { app: { password: { env: "APP_PASSWORD" }, send: "q", consume: "q" } },
    cluster: {
      user: "bus",
      password: { env: "NATS_PASSWORD" },
      ca: cert,
      monitor: `http://127.0.0.1:${nats.servers[0].monitorPort}`,
      advertise: "localhost",
    },
  };
  const byName = { url: nats.url.replace("127.0.0.1", "localhost") };
  const [a] = [
    await spawnBroker(...flagsFor("A", byName, settings)),
    await spawnBroker(...flagsFor("B", byName, settings)),
  ];
  const login = { user: "app", password: "hush", tls: { ca: readFileSync(cert), servername: "localhost" } };
  await (await clientOf(a.url, { ...login, target: "B" })).send("q", "across");
  expect(bodiesOf(await take(await clientOf(a.url, login), "q"))).toEqual(["across"]);
});

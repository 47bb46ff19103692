import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { bucketOf, streamOf } from "../../src/cluster/nats/names.ts";
import { StreamLog } from "../../src/store/jetstream/stream-log.ts";
import { kvContract } from "../cluster/membership/kv-contract.ts";
import { dump } from "../store/fake-log.ts";
import { storeContract } from "../store/store-contract.ts";
import { add, commit, remove, sequences } from "../store/support.ts";
import { socketBroker } from "../support/socket-broker.ts";
import { NatsServers, startNats } from "./nats-servers.ts";
import { CLUSTER, ignore, inspect, join, newName } from "./nats-support.ts";

const MIB = 2 ** 20;
const SMALL_ACCOUNT = "accounts { SMALL { jetstream { max_file: 1MB }, users: [{ user: me }] } }\nno_auth_user: me";

describe.each([1, 3])("on %i NATS servers", (count) => {
  let servers: NatsServers;
  beforeAll(async () => {
    servers = new NatsServers();
    await (await servers.prepare(count)).start();
  });
  afterAll(() => servers.stop());
  const open = async (engine = newName(), onFenced = ignore) => (await join(servers.urls)).openStore(engine, onFenced);

  describe("the store", () => storeContract(open));
  describe("the KV", () => {
    kvContract(async () => (await join(servers.urls, { cluster: newName() })).kv);
  });

  test("every server has a replica, on disk", async () => {
    const nats = await join(servers.urls);
    await nats.openStore("replicated", ignore);
    expect(nats.replicas).toBe(count);
    const { streams } = await inspect(servers.urls);
    for (const { name } of [bucketOf(CLUSTER), streamOf(CLUSTER, "replicated")]) {
      expect((await streams.info(name)).config).toMatchObject({ num_replicas: count, storage: "file" });
    }
  });

  test("a successor finds all that was committed, and fences out the holder", async () => {
    const [engine, onFenced] = [newName(), vi.fn()];
    const holder = await open(engine, onFenced);
    await commit(holder, [{ kind: "note", key: "identity", value: "a" }, add(1, 1), add(1, 2, randomBytes(3_000_000))]);
    await commit(holder, [{ kind: "save-queue", queue: { id: 1, name: "orders", deliveryHorizon: 1 } }, remove(1, 1)]);
    const successor = await open(engine);
    expect(dump(successor) === dump(holder)).toBe(true);
    await expect(commit(holder, [add(1, 3)])).rejects.toThrow("taken over");
    expect(onFenced).toHaveBeenCalledOnce();
    await commit(successor, [add(1, 4)]);
    expect(sequences(await open(engine), 1)).toEqual([2, 4]);
  });

  test("a holder that never pauses is fenced, and has lost no commit", async () => {
    const engine = newName();
    const holder = await open(engine);
    const writing = (async () => {
      for (let sequence = 1; ; sequence++) await commit(holder, [add(1, sequence)]);
    })().catch(String);
    const successor = await open(engine);
    expect(await writing).toContain("taken over");
    expect(sequences(successor, 1)).toEqual(sequences(holder, 1));
  });

  test("clusters and engines whose names are alike share nothing", async () => {
    const engines = ["b c", "B C", "b-c", "c", "*.>", "☕".repeat(255)];
    for (const cluster of ["a", "A", "a-b"]) {
      const nats = await join(servers.urls, { cluster });
      expect(await nats.kv.write("key", cluster, 0)).toBe(true);
      const stores = await Promise.all(engines.map((engine) => nats.openStore(engine, ignore)));
      expect(stores.flatMap((store) => sequences(store, 1))).toEqual([]);
      for (const store of stores) await commit(store, [add(1, 1)]);
    }
  });

  test("processes that start at the same instant share one KV", async () => {
    const cluster = newName();
    const all = await Promise.all(Array.from({ length: 6 }, () => join(servers.urls, { cluster })));
    const won = await Promise.all(all.map(({ kv }) => kv.write("key", "mine", 0)));
    expect(won.filter(Boolean)).toHaveLength(1);
  });

  test("a stream stays bounded behind an ancient message, and shrinks when a backlog is drained", async () => {
    const engine = newName();
    const store = await open(engine);
    const { streams } = await inspect(servers.urls);
    const sizeBytes = async () => (await streams.info(streamOf(CLUSTER, engine).name)).state.bytes;
    const message = randomBytes(100_000);
    await commit(store, [add(0, 1, "ancient")]);
    for (let sequence = 1; sequence <= 200; sequence++) {
      await commit(store, [add(1, sequence, message), remove(1, sequence - 1)]);
      if (sequence % 50 === 0) await expect.poll(sizeBytes).toBeLessThan(5 * MIB);
    }
    const backlog = Array.from({ length: 120 }, (_, index) => index + 1);
    for (const sequence of backlog) await commit(store, [add(2, sequence, message)]);
    const drain = backlog.map((sequence) => remove(2, sequence));
    await commit(store, drain);
    await expect.poll(sizeBytes).toBeLessThan(MIB);
    expect(dump(await open(engine)) === dump(store)).toBe(true);
  });

  test("a purge that arrives late drops nothing more", async () => {
    const manager = await inspect(servers.urls);
    const name = newName();
    const { config } = await manager.streams.add({ name, num_replicas: count });
    const log = new StreamLog(manager, config, name, { maxPayloadBytes: MIB, connectionCount: 0 });
    for (let after = 0; after < 5; after++) await log.append(Buffer.of(after), after);
    for (const before of [4, 4, 2, 1]) await log.purge(before);
    expect(await log.bounds()).toEqual({ first: 4, last: 5 });
  });

  test("a stream of a newer format is refused", async () => {
    await open("newer");
    await (await inspect(servers.urls)).jetstream().publish(streamOf(CLUSTER, "newer").subject, Buffer.of(3));
    await expect(open("newer")).rejects.toThrow(
      /^The store of engine newer was written by a newer .*upgrade Homeward\.$/,
    );
  });

  test("more replicas than servers are refused", async () => {
    await expect(join(servers.urls, { cluster: newName(), replicas: count + 2 })).rejects.toThrow(
      /too few JetStream servers.*lower cluster\.replicas/,
    );
  });
});

test("a commit is split to fit the server's limit, or the stream's", async () => {
  const { urls } = await startNats(1, { config: "max_payload: 8192" });
  const nats = await join(urls);
  await commit(await nats.openStore("a", ignore), [add(1, 1, randomBytes(50_000))]);
  await (await inspect(urls)).streams.update(streamOf(CLUSTER, "a").name, { max_msg_size: 1_024 });
  await commit(await nats.openStore("a", ignore), [add(1, 2, randomBytes(50_000))]);
  expect(sequences(await nats.openStore("a", ignore), 1)).toEqual([1, 2]);
});

test("replicas that are given change existing streams, and the default only adds to them", async () => {
  const servers = await startNats(3);
  const cluster = newName();
  const { streams } = await inspect(servers.urls);
  const reopen = async (replicas: number | undefined) => {
    const store = await (await join(servers.urls, { cluster, replicas })).openStore("a", ignore);
    await commit(store, [add(1, sequences(store, 1).length + 1)]);
    const infos = await Promise.all([bucketOf(cluster), streamOf(cluster, "a")].map(({ name }) => streams.info(name)));
    return { replicas: infos.map(({ config }) => config.num_replicas), messages: sequences(store, 1).length };
  };
  expect(await reopen(1)).toEqual({ replicas: [1, 1], messages: 1 });
  expect(await reopen(undefined)).toEqual({ replicas: [3, 3], messages: 2 });
  expect(await reopen(1)).toEqual({ replicas: [1, 1], messages: 3 });
});

test.each([
  ["server", (folder) => `jetstream { store_dir: ${folder}, max_file_store: 1MB }`],
  ["account", (folder) => `jetstream { store_dir: ${folder} }\n${SMALL_ACCOUNT}`],
])("a commit for which the %s has no room fails and says so, and a smaller one is stored", async (_, limitsFor) => {
  const configOf = ({ port, folder }) => `listen: 127.0.0.1:${port}\n${limitsFor(JSON.stringify(folder))}`;
  const store = await (await join((await startNats(1, { configOf })).urls)).openStore("a", ignore);
  await expect(commit(store, [add(1, 1, randomBytes(3 * MIB))])).rejects.toThrow(/^NATS is out of space/);
  // A server that does not report its limit has just been filled by the reserve, and is being measured.
  await expect.poll(() => commit(store, [add(1, 2)]).catch(String)).toBeUndefined();
  expect(sequences(store, 1)).toEqual([2]);
});

test("a server's limit is read at its monitoring URL too", async () => {
  const configOf = ({ port, folder }) =>
    `server_name: small\nlisten: 127.0.0.1:${port}\njetstream { store_dir: ${JSON.stringify(folder)}, max_file_store: 4MB }`;
  const { urls, servers } = await startNats(1, { configOf });
  const nats = await join(urls, { monitors: [`http://127.0.0.1:${servers[0].monitorPort}`] });
  const store = await nats.openStore("a", ignore);
  await commit(store, [add(1, 1, randomBytes(3 * MIB))]);
  await (await inspect(urls)).streams.add({ name: "other" });
  await (await inspect(urls)).jetstream().publish("other", randomBytes(MIB / 2));
  await expect.poll(() => store.space.shortage).toMatch(/server small has [2-5]\d\d(\.\d)? KiB of 4 MiB free/);
});

test("a removal that waits for room lands when there is some", async () => {
  const { urls } = await startNats();
  const store = await (await join(urls)).openStore("a", ignore);
  await commit(store, [add(1, 1)]);
  const [{ streams }, { name }] = [await inspect(urls), streamOf(CLUSTER, "a")];
  await streams.update(name, { max_bytes: (await streams.info(name)).state.bytes + 1 });
  const committed = commit(store, [remove(1, 1)]);
  await expect.poll(() => store.stallReason?.message).toContain("NATS is out of space");
  await streams.update(name, { max_bytes: -1 });
  await committed;
  expect(store.stallReason).toBeUndefined();
});

test("an opener waits while its lease has lapsed, gives up once it is lost, and fences nobody meanwhile", async () => {
  const nats = await join((await startNats()).urls);
  const holder = await nats.openStore("a", ignore);
  const lapse = vi.fn(() => new Error("the lease has lapsed"));
  const claim = Object.defineProperty({ isEnding: false }, "lapse", { get: lapse });
  const opening = nats.openStore("a", ignore, claim).catch(String);
  await expect.poll(() => lapse.mock.calls.length).toBeGreaterThan(1);
  claim.isEnding = true;
  expect(await opening).toContain("this process no longer hosts that engine");
  await commit(holder, [add(1, 1)]);
});

test("an engine that finds itself fenced refuses no send, because its commit may have landed before", async () => {
  const { url, urls } = await startNats();
  const broker = await socketBroker({ memory: false, logLevel: "silent", cluster: { name: CLUSTER, nats: url } });
  const client = await broker.connect();
  await client.send("q", "makes the link");
  await commit(await (await join(urls)).openStore("A", ignore), []);
  await expect(client.send("q", "in doubt")).rejects.toMatchObject({ code: "disconnected" });
});

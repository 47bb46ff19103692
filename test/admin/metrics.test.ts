import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { range } from "../support/clients.ts";
import { httpBroker, usersOf } from "./support.ts";

const linesOf = async (http, query = "") => (await http("GET", `/metrics${query}`)).body.split("\n");

async function busyCluster() {
  const broker = await httpBroker({ engines: 2, applications: { shop: { clientId: "shop-*" } } });
  const client = await broker.on("B", { clientId: "shop-1" });
  await client.respond("quotes", () => "4.20");
  await client.request("quotes", "tea");
  await client.request("idle", "tea", { noResponder: "reject" }).catch(() => {});
  await client.subscribe("prices", () => {});
  await client.send("jobs", "sweep");
  return broker;
}

test.each(["", "?scope=process"])("/metrics%s counts queues, calls, drops, links and connections", async (query) => {
  const { http } = await busyCluster();
  expect((await http("GET", "/metrics")).headers["content-type"]).toMatch(/^text\/plain; version=0.0.4/);
  const lines = await linesOf(http, query);
  expect(lines).toEqual(
    expect.arrayContaining([
      'homeward_engine_up{engine="B"} 1',
      'homeward_engine_draining{engine="A"} 0',
      'homeward_queue_depth{engine="B",queue="jobs"} 1',
      'homeward_queue_consumers{engine="B",queue="$temporary"} 1',
      'homeward_queue_consumers{engine="B",queue="$subscribers"} 1',
      'homeward_drops_total{engine="B",reason="no-responder"} 1',
      'homeward_requests_total{engine="B",service="quotes"} 1',
      'homeward_request_duration_seconds_bucket{engine="B",service="quotes",le="+Inf"} 1',
      'homeward_request_duration_seconds_count{engine="B",service="quotes"} 1',
      'homeward_route_up{engine="A",route="B"} 1',
      'homeward_connections{engine="B",application="shop"} 1',
      expect.stringMatching(/^process_cpu_seconds_total /),
    ]),
  );
  expect(lines.filter((line) => /\$TMP|\$sys\.subscriber/.test(line))).toEqual([]);
});

test("every metric that the example alerts name exists", async () => {
  const { groups } = parse(readFileSync(new URL("../../examples/prometheus/alerts.yml", import.meta.url), "utf8"));
  const named = groups.flatMap(({ rules }) => rules.flatMap(({ expr }) => expr.match(/homeward_\w+/g)));
  const exposed = (await linesOf((await busyCluster()).http)).map((line) => line.split("{")[0]);
  expect(exposed).toEqual(expect.arrayContaining(named));
});

test("queues beyond the first thousand are added up under $other", async () => {
  const { http, connect } = await httpBroker({ queues: Object.fromEntries(range(1000).map((n) => [`q${n}`, {}])) });
  const client = await connect();
  await Promise.all(["late", "later"].map((address) => client.send(address, "x")));
  const depths = (await linesOf(http)).filter((line) => line.startsWith("homeward_queue_depth{"));
  expect([depths.length, depths.at(-1)]).toEqual([1002, 'homeward_queue_depth{engine="A",queue="$other"} 2']);
});

test("a name stays within its label", async () => {
  const { http, connect } = await httpBroker();
  await (await connect()).send('a"} 7 \\', "x");
  expect(await linesOf(http)).toContain('homeward_queue_depth{engine="A",queue="a\\"} 7 \\\\"} 1');
});

test("a scraper is shown only the queues that it administers", async () => {
  const { as } = await httpBroker({ users: usersOf({ ops: { admin: ["jobs"] } }), queues: { jobs: {}, payroll: {} } });
  const depths = (await linesOf(as("ops"))).filter((line) => line.startsWith("homeward_queue_depth{"));
  expect(depths).toEqual(['homeward_queue_depth{engine="A",queue="jobs"} 0']);
});

// A durable subscription that catches up, and one request that every warehouse answers.
import { connect } from "homeward";
import { startBroker } from "homeward/server";

const broker = await startBroker({ port: 0, httpPort: 0, memory: true });
const client = await connect(broker.urls);

const audit = { name: "audit", durable: true };
await (await client.subscribe("stock.*", () => {}, audit)).close();
await client.publish("stock.tea", { count: 11 });
const missed = await new Promise((hear) => client.subscribe("stock.*", hear, audit));
console.log(`audit heard ${missed.to}`);

for (const [warehouse, count] of Object.entries({ north: 3, south: 8 })) {
  await client.respond("topic://inventory", () => `${warehouse} has ${count}`);
}
const replies = await client.requestMany("inventory", { sku: "tea" }, { count: 2, timeout: "5s" });
for (const answer of replies.map(({ body }) => body).sort()) console.log(answer);

await client.close();
await broker.close();

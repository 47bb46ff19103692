// A request and its reply, and a call that fails because nobody is listening.
import { connect } from "homeward";
import { startBroker } from "homeward/server";

const broker = await startBroker({ port: 0, httpPort: 0, memory: true });
const client = await connect(broker.urls);

const prices = { tea: 4.2, coffee: 5.1 };
await client.respond("quotes", ({ body }) => ({ total: prices[body.sku] * body.count }));

const reply = await client.request("quotes", { sku: "tea", count: 2 }, { timeout: "5s" });
console.log(reply.body);

try {
  await client.request("refunds", { sku: "tea" }, { noResponder: "reject" });
} catch (error) {
  console.log(`${error.address}: ${error.code}`);
}

await client.close();
await broker.close();

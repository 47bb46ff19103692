// The CorrelationID pattern: two shops share one reply queue, and each gets the replies to its own orders.
import { connect } from "homeward";
import { startBroker } from "homeward/server";

const broker = await startBroker({ port: 0, httpPort: 0, memory: true, queues: { receipts: { expiry: "5m" } } });
const [warehouse, north, south] = await Promise.all([1, 2, 3].map(() => connect(broker.urls)));

await warehouse.respond("orders", ({ body }) => `${body} shipped`, { replyQueue: "receipts" });

const order = (shop, correlationId, item) =>
  shop.request("orders", item, { pattern: "correlation-id", correlationId, replyQueue: "receipts" });

const receipts = await Promise.all([order(north, "north-1", "tea"), order(south, "south-1", "cocoa")]);
for (const { correlationId, body } of receipts) console.log(`${correlationId}: ${body}`);

await Promise.all([warehouse, north, south].map((client) => client.close()));
await broker.close();

// One-way jobs. One that keeps failing is moved to $sys.undelivered, with the reason.
import { connect } from "homeward";
import { startBroker } from "homeward/server";

const broker = await startBroker({ port: 0, httpPort: 0, memory: true, queues: { jobs: { maxDeliveries: 2 } } });
const client = await connect(broker.urls, { onError: () => {} });

await client.send("jobs", "resize");
await client.send("jobs", "transcode");

await client.consume("jobs", ({ body, deliveryCount }) => {
  console.log(`${body}, delivery ${deliveryCount}`);
  if (body === "transcode") throw new Error("no such codec");
});

const failed = await new Promise((resolve) => client.consume("$sys.undelivered", resolve));
console.log(`${failed.body} was given up: ${failed.annotations["x-opt-homeward-detail"]}`);

await client.close();
await broker.close();

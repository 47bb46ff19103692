// A responder that checks its requests. Any Standard Schema validator works in place of zod.
import { connect } from "homeward";
import { startBroker } from "homeward/server";
import { z } from "zod";

const broker = await startBroker({ port: 0, httpPort: 0, memory: true });
const client = await connect(broker.urls, { onError: (error) => console.log(`responder saw: ${error.code}`) });

const Order = z.object({ sku: z.string(), count: z.number().int().positive().default(1) });
await client.respond("orders", ({ body }) => `${body.count} x ${body.sku}`, { requestSchema: Order });

console.log((await client.request("orders", { sku: "tea" })).body);
await client.request("orders", { sku: "tea", count: -1 }).catch((error) => console.log(`caller saw: ${error.code}`));

await client.close();
await broker.close();

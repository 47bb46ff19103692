// Usage: node fan-out-subscribers.mjs URL COUNT. Durable subscribers with a connection each, in a process of their own
// so that they do not hold up the caller. It prints "subscribed", and "received" whenever each has had one more message.
import { connect } from "../../dist/client/index.js";

const [url, count] = [process.argv[2], Number(process.argv[3])];
let received = 0;
const onMessage = () => {
  if (++received % count === 0) console.log("received");
};
const clients = await Promise.all(Array.from({ length: count }, () => connect(url)));
await Promise.all(
  clients.map((client, index) => client.subscribe("news", onMessage, { durable: true, name: `reader-${index}` })),
);
console.log("subscribed");

process.on("SIGTERM", () => Promise.all(clients.map((client) => client.close())));

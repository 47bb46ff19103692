// Usage: node fan-out-subscribers.mjs URL COUNT. Durable subscribers with a connection each, in a process of their own
// so that they do not hold up the caller. It prints "connected", subscribes once its input ends and prints "subscribed",
// and prints "received" whenever each has had one more message.
import { once } from "node:events";
import { connect } from "../../dist/client/index.js";

const [url, count] = [process.argv[2], Number(process.argv[3])];
let received = 0;
const onMessage = () => {
  if (++received % count === 0) console.log("received");
};
const clients = await Promise.all(Array.from({ length: count }, () => connect(url)));
console.log("connected");
await once(process.stdin.resume(), "end");
await Promise.all(
  clients.map((client, index) => client.subscribe("news", onMessage, { durable: true, name: `reader-${index}` })),
);
console.log("subscribed");

process.on("SIGTERM", () => Promise.all(clients.map((client) => client.close())));

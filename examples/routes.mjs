// Three engines in a chain. The reply crosses two routes, and nothing is declared for it.
import { connect } from "homeward";
import { startBroker } from "homeward/server";

const embedded = { port: 0, httpPort: 0, memory: true, logLevel: "error" };
// The queue lives on London. Engines that use it can share this declaration.
const queues = { "quotes@London": { global: true } };

const london = await startBroker({ ...embedded, name: "London", queues });
const paris = await startBroker({ ...embedded, name: "Paris", routes: { London: { url: london.urls[0] } } });
const rome = await startBroker({ ...embedded, name: "Rome", queues, routes: { Paris: { url: paris.urls[0] } } });

const responder = await connect(london.urls);
await responder.respond("quotes", ({ body, replyTo }) => `${body} costs 4.20 in ${replyTo.split(".")[1]}`);

const requestor = await connect(rome.urls);
console.log((await requestor.request("quotes", "tea")).body);

for (const each of [requestor, responder, rome, paris, london]) await each.close();

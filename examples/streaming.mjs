// A reply in parts. The reader leaves when it has enough, and that stops the responder.
import { connect } from "homeward";
import { startBroker } from "homeward/server";

const broker = await startBroker({ port: 0, httpPort: 0, memory: true });
const client = await connect(broker.urls);

await client.respond("reports", async function* ({ body }) {
  try {
    for (let page = 1; ; page++) yield { page, title: body };
  } finally {
    console.log("the responder stopped");
  }
});

for await (const { body } of client.stream("reports", "sales")) {
  console.log(`page ${body.page} of ${body.title}`);
  if (body.page === 3) break;
}

await client.close();
await broker.close();

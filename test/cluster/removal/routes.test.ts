import { expect, test } from "vitest";
import { processes } from "./support.ts";

test("a route to a removed engine is told so, and who its successor is", async () => {
  const { network, pass, remove } = await processes();
  const R = network.add("R", { routes: { A: { url: ["amqp://A", "amqp://C"] } } });
  await pass(500);
  await remove("A");
  await pass(10_000);
  expect(JSON.stringify(R.peers.status().routes)).toContain(
    JSON.stringify('engine "A" has been removed from its cluster; route to its successor "B"').slice(1, -1),
  );
});

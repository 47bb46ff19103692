import { TOPIC } from "../scenario.ts";
import type { World } from "../world.ts";

const PATH_FAULTS = ["cut", "cut-at-byte", "silence", "partition", "one-sided-partition"];

/**
 * In a cluster, a durable subscriber first gets each publisher's messages in order, whichever other engines die. That
 * ends when a link between running engines fails, since paths then change. It also ends when the subscriber moves or its
 * own engine dies, since it may then be back before what that engine had borrowed for it.
 */
export function* takeoversKeepOrder({ scenario, history }: World) {
  if (scenario.topology !== "cluster") return;
  const untilMs = history.faults.find(({ kind }) => PATH_FAULTS.includes(kind))?.atMs ?? Infinity;
  for (const [n, { engine }] of scenario.subscribers.entries()) {
    const diedAtMs = history.deaths.find(({ target }) => target === engine)?.atMs ?? Infinity;
    const [seen, latest] = [new Set(), new Map()];
    for (const receipt of history.receipts) {
      const message = history.sent.get(receipt.id);
      if (receipt.consumer !== `subscriber-${n}` || message?.address !== TOPIC || seen.has(message)) continue;
      if (receipt.engine !== engine || receipt.atMs >= Math.min(untilMs, diedAtMs)) break;
      seen.add(message);
      const [stream, number] = [`${message.producer} ${message.engine}`, Number(message.id.slice(1))];
      if (number < latest.get(stream)) yield [`was overtaken by m${latest.get(stream)}`, message];
      latest.set(stream, number);
    }
  }
}

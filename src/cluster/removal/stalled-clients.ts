import { quote } from "../../base/text.ts";
import type { PeerLog, Peers } from "../../peers/index.ts";
import type { ClientMover } from "../balance/client-mover.ts";

/**
 * A home moves only once its consumers have settled, and one may never do so. When that holds up a removal, its client
 * is quiesced and closed, as one on the leaving engine would be, and gets the messages again from the new home.
 */
export function reconnectStalledClients({ homes }: Peers, clientMover: ClientMover, log: PeerLog): void {
  homes.stalledConsumers.watch(({ clientId, audience }, queue, leavingEngine) => {
    const why = `it has not settled its messages from ${quote(queue)}, and engine ${quote(leavingEngine)} is being removed`;
    for (const movableClient of clientMover.all) {
      if (movableClient.client.clientId !== clientId || movableClient.client.user !== audience?.user) continue;
      movableClient.quiesce(true, () => {
        log.warn({ clientId, queue, leavingEngine }, "a client that holds up the removal of an engine is closed");
        movableClient.disconnect(why);
      });
    }
  });
}

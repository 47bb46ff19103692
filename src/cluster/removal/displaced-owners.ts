import type { Engine } from "../../engine/index.ts";
import type { ClientMover } from "../balance/client-mover.ts";

/**
 * A temporary address changes its home when the engine that issued it is removed, or that name joins again. Its owner
 * is then quiesced and closed, and gets the queue back at the new home as after any other reconnection.
 */
export function reconnectDisplacedOwners({ definitions, peering }: Engine, clientMover: ClientMover): void {
  let known = [...definitions.departures.successors].join();
  definitions.watch(() => {
    const before = known;
    known = [...definitions.departures.successors].join();
    if (known === before) return;
    const displaced = peering.displaceTemporaries();
    for (const movableClient of displaced.size > 0 ? clientMover.all : []) {
      if (!displaced.has(movableClient.client)) continue;
      movableClient.quiesce(true, () => movableClient.disconnect("its temporary queue has moved to another engine"));
    }
  });
}

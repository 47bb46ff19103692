import type { Engine } from "../../engine/index.ts";
import type { MovableClient } from "../balance/movable-client.ts";

/**
 * A temporary address changes its home when the engine that issued it is removed, or that name joins again. Its owner
 * is then quiesced and closed, and gets the queue back at the new home as after any other reconnection.
 */
export function reconnectDisplacedOwners(
  { definitions, peering }: Engine,
  clients: () => readonly MovableClient[],
): void {
  let known = [...definitions.departures.successors].join();
  definitions.watch(() => {
    const before = known;
    known = [...definitions.departures.successors].join();
    if (known === before) return;
    const displaced = peering.displaceTemporaries();
    for (const movableClient of displaced.size > 0 ? clients() : []) {
      if (!displaced.has(movableClient.client)) continue;
      movableClient.quiesce(true, () => movableClient.disconnect("its temporary queue has moved to another engine"));
    }
  });
}

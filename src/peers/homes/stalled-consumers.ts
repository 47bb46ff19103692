import type { Consumer, PeeringApi, Queue, Transfer } from "../../engine/index.ts";

/** How long the consumers on one engine may settle nothing that a removal waits for. */
const STALL_MS = 10_000;

/** The messages of one queue that a move waits for. Unless it `isWhole`, they are those that have a group. */
export interface UnsettledMessages {
  readonly name: string;
  readonly queue: Queue;
  readonly transfer: Transfer;
  readonly isWhole: boolean;
  readonly count: number;
}

export type StallWatcher = (consumer: Consumer, queue: string, leavingEngine: string) => void;

/** Finds the consumers here that keep a home on an engine that is being removed. Each is reported once in a move. */
export class StalledConsumers {
  readonly #peering: PeeringApi;
  #watcher: StallWatcher | undefined;
  #progress: { readonly move: number | undefined; readonly left: number; readonly atMs: number } | undefined;
  #reportedMove: number | undefined;

  constructor(peering: PeeringApi) {
    this.#peering = peering;
  }

  watch(watcher: StallWatcher): void {
    this.#watcher = watcher;
  }

  /** Call whenever a move waits for consumers. */
  review(unsettled: readonly UnsettledMessages[]): void {
    const { clock, definitions } = this.#peering;
    const { closed, move } = definitions.homes.table;
    const leaving = unsettled.filter(({ transfer }) => closed.includes(transfer.from));
    const left = leaving.reduce((sum, { count }) => sum + count, 0);
    if (this.#progress === undefined || this.#progress.move !== move?.id || left < this.#progress.left)
      this.#progress = { move: move?.id, left, atMs: clock.now() };
    if (clock.now() - this.#progress.atMs < STALL_MS || this.#reportedMove === move?.id) return;
    this.#reportedMove = move?.id;
    for (const each of leaving)
      for (const consumer of holdersOf(each)) this.#watcher?.(consumer, each.name, each.transfer.from);
  }
}

function holdersOf({ queue, isWhole }: UnsettledMessages): Consumer[] {
  const consumers = [...queue.view.allConsumers].filter(({ clientId }) => clientId !== undefined);
  const holders = consumers.filter(({ unsettled }) =>
    unsettled.some(({ groupId }) => isWhole || groupId !== undefined),
  );
  // What an open transaction has acknowledged is no longer listed with its consumer.
  return holders.length > 0 ? holders : consumers.filter(({ transacted }) => transacted);
}

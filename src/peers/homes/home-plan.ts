import { type HomeTable, keyOfTransfer, slotOfQueue, type Transfer } from "../../engine/index.ts";
import type { Holdings } from "../protocol/home-calls.ts";

// Each function gives the table that follows another. None changes where anything is except through a move.

/** How many slots that are in use move together. Their consumers get nothing until all have arrived. */
const MAX_USED_SLOTS = 32;

type Slots = HomeTable["subscriptions"];
export type Survey = ReadonlyMap<string, Holdings>;

/** The next step towards a table in which each open engine has its share and a closed one nothing, if one is due. */
export function planned(table: HomeTable, survey: Survey, isDue: (key: string) => boolean): HomeTable | undefined {
  const version = table.version + 1;
  const staying = [...survey.keys()].filter((engine) => !table.closed.includes(engine));
  const storing = staying.filter((engine) => survey.get(engine)?.stores);
  // An engine that stores nothing would lose what is meant to last, so it is a home only where all are like it.
  const open = storing.length > 0 ? storing : staying;
  if (open.length === 0) return undefined;
  const hasJoiner = staying.some((engine) => !table.spread.includes(engine));
  const subscriptions = subscriptionSlots(table, survey, open, hasJoiner);
  const next = { ...table, version, subscriptions, spread: [...new Set([...table.spread, ...staying])] };
  if (hasJoiner) return withMove(next, queueShares(table, survey, open));
  if (subscriptions.some((slot) => slot.version === version)) return next;
  const transfers = evacuations(table, survey, open, isDue);
  return transfers.length > 0 ? withMove(next, transfers) : undefined;
}

/** Begins a move, at the version that `next` has. */
export function withMove(next: HomeTable, transfers: readonly Transfer[]): HomeTable {
  if (transfers.length === 0) return next;
  return {
    ...next,
    subscriptions: changed(next, transfers, (engines, { to }) => [...new Set([...engines, to])]),
    move: { id: next.version, isSending: false, transfers },
  };
}

/** Calls off the transfers of a move that is not sending yet, but for those that are kept. */
export function narrowed(table: HomeTable, kept: readonly Transfer[]): HomeTable {
  const move = table.move && kept.length > 0 ? { ...table.move, transfers: kept } : undefined;
  return { ...table, version: table.version + 1, move };
}

/** From pausing to sending, and from sending to done. */
export function advanced(table: HomeTable, move: NonNullable<HomeTable["move"]>): HomeTable {
  const next = { ...table, version: table.version + 1 };
  if (!move.isSending) return { ...next, cut: move.id, move: { ...move, isSending: true } };
  const queues = [...table.queues];
  const pins = new Map(table.pins.map(({ name, engine }) => [name, engine]));
  for (const { kind, slot, name, to } of move.transfers) {
    if (kind === "queue" && name === undefined) queues[slot] = to;
    else if (kind === "queue" && name !== undefined) pins.set(name, to);
  }
  return {
    ...next,
    queues,
    pins: Array.from(pins, ([name, engine]) => ({ name, engine })),
    subscriptions: changed(next, move.transfers, (engines, { name, from }) =>
      name === undefined ? engines.filter((engine) => engine !== from) : engines,
    ),
    move: undefined,
  };
}

function changed(
  { subscriptions, version }: HomeTable,
  transfers: readonly Transfer[],
  change: (engines: readonly string[], transfer: Transfer) => readonly string[],
): Slots {
  const slots = [...subscriptions];
  for (const transfer of transfers.filter(({ kind }) => kind === "subscription"))
    slots[transfer.slot] = { engines: change(slots[transfer.slot]?.engines ?? [], transfer), version };
  return slots;
}

/**
 * Each slot lists the engines that hold its subscriptions. One that has just stopped making them stays listed, until it
 * is surveyed at a version that tells it so.
 */
function subscriptionSlots(table: HomeTable, survey: Survey, open: readonly string[], isShared: boolean): Slots {
  const holders = table.subscriptions.map((): string[] => []);
  for (const [engine, { subscriptionSlots }] of survey)
    for (const slot of subscriptionSlots) holders[slot]?.push(engine);
  const before = table.subscriptions.map(({ engines }) => engines[0] as string);
  const emptiestFirst = [...before.keys()].sort((a, b) => (holders[a]?.length ?? 0) - (holders[b]?.length ?? 0));
  const makers = shared(before, open, isShared ? emptiestFirst : []);
  return table.subscriptions.map((slot, at) => {
    const listed = new Set([makers[at] as string, before[at] as string, ...(holders[at] ?? [])]);
    const engines = [...listed].filter((engine) => survey.has(engine));
    const isSame = engines[0] === before[at] && engines.length === slot.engines.length;
    return isSame && engines.every((engine) => slot.engines.includes(engine))
      ? slot
      : { engines, version: table.version + 1 };
  });
}

/** A queue that is in use stays where it is, so an engine that joins gets only slots that have none. */
function queueShares({ queues }: HomeTable, survey: Survey, open: readonly string[]): Transfer[] {
  const isUnused = (slot: number): boolean => !survey.get(queues[slot] as string)?.queueSlots.includes(slot);
  return queueTransfers(queues, shared(queues, open, [...queues.keys()].filter(isUnused))).filter(({ slot }) =>
    isUnused(slot),
  );
}

function evacuations(
  table: HomeTable,
  survey: Survey,
  open: readonly string[],
  isDue: (key: string) => boolean,
): Transfer[] {
  const ofSlots = queueTransfers(table.queues, shared(table.queues, open, []));
  // One engine at a time, so that none both sends and receives.
  for (const [from, { queueSlots, namedQueues }] of survey) {
    if (open.includes(from)) continue;
    const queues = ofSlots.filter((transfer) => transfer.from === from);
    const used = [
      ...table.subscriptions.flatMap(({ engines }, slot): Transfer[] =>
        engines.includes(from) ? [{ kind: "subscription", slot, from, to: engines[0] as string }] : [],
      ),
      ...queues.filter(({ slot }) => queueSlots.includes(slot)),
      ...namedQueues.flatMap(({ name, holders }): Transfer[] => {
        const [slot, usable] = [slotOfQueue(name), holders.filter((engine) => open.includes(engine))];
        const to = usable[slot % usable.length];
        return to === undefined ? [] : [{ kind: "queue", slot, name, from, to }];
      }),
    ];
    const isReady = (transfer: Transfer): boolean => isDue(keyOfTransfer(transfer));
    const unused = queues.filter(({ slot }) => !queueSlots.includes(slot));
    const transfers = [...unused.filter(isReady), ...used.filter(isReady).slice(0, MAX_USED_SLOTS)];
    if (transfers.length > 0) return transfers;
  }
  return [];
}

function queueTransfers(before: readonly string[], after: readonly string[]): Transfer[] {
  return before
    .map((from, slot): Transfer => ({ kind: "queue", slot, from, to: after[slot] as string }))
    .filter(({ from, to }) => from !== to);
}

/** Gives the slots of engines that are not open to those with the fewest, and evens the shares out with `movable`. */
function shared(before: readonly string[], open: readonly string[], movable: readonly number[]): string[] {
  const after = [...before];
  const loads = new Map(open.map((engine) => [engine, before.filter((each) => each === engine).length]));
  const loadOf = (engine: string): number => loads.get(engine) ?? Infinity;
  const offer = (slot: number, minimum: number): void => {
    const from = after[slot] as string;
    const to = open.reduce((least, engine) => (loadOf(engine) < loadOf(least) ? engine : least));
    if (loadOf(from) <= Math.max(minimum, loadOf(to) + 1)) return;
    after[slot] = to;
    loads.set(to, loadOf(to) + 1);
    if (loads.has(from)) loads.set(from, loadOf(from) - 1);
  };
  for (const [slot, engine] of before.entries()) if (!loads.has(engine)) offer(slot, 0);
  const share = before.length / open.length;
  for (const minimum of [Math.ceil(share), Math.floor(share)]) for (const slot of movable) offer(slot, minimum);
  return after;
}

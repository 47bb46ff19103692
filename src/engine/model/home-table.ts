import { count, flag, listOf, oneOf, optional, record, type SchemaOf, text } from "../../base/schema.ts";

/** Names are hashed into this many slots, so the table's size does not depend on how many there are. */
export const SLOTS = 256;

const placed = record({ "name": text, "engine": text });

/** One queue or subscription by its `name`, or all in a `slot`, on the way to another engine. */
const transfer = record({
  "kind": oneOf("queue", "subscription"),
  "slot": count,
  "name": optional(text),
  "from": text,
  "to": text,
});

/** Where the things live that exist once in a cluster. It is part of the cluster record. */
export const homeTable = record({
  /** Goes up by one with each change. */
  "version": count,
  /** The id of the last move that began sending. Each publication carries the one that its engine knew. */
  "cut": count,
  /** The engines that have been given their share of the slots. */
  "spread": listOf(text),
  /** The engines that are to be home to nothing. */
  "closed": listOf(text),
  /** By slot, the home of exclusive queues and of message groups. */
  "queues": listOf(text),
  /** The queues that were moved by name. */
  "pins": listOf(placed),
  /** By slot: the engine that makes new subscriptions, then those that hold earlier ones, and when that last changed. */
  "subscriptions": listOf(record({ "engines": listOf(text), "version": count })),
  /** The moves that an operator has asked for. */
  "requests": listOf(placed),
  /** The move under way. Its id is the version that began it. It can be called off until it is sending. */
  "move": optional(record({ "id": count, "isSending": flag, "transfers": listOf(transfer) })),
});

export type HomeTable = SchemaOf<typeof homeTable>;
export type Transfer = SchemaOf<typeof transfer>;

/** The table of a cluster that has recorded none, such as one that version 0.1.0 made: all is on its first engine. */
export function firstHomeTable(engine: string): HomeTable {
  return {
    version: 0,
    cut: 0,
    spread: [engine],
    closed: [],
    queues: Array(SLOTS).fill(engine),
    pins: [],
    subscriptions: Array(SLOTS).fill({ engines: [engine], version: 0 }),
    requests: [],
  };
}

/** Forgets an engine that has been evacuated, so that its name can join afresh. */
export function withoutEngine(table: HomeTable | undefined, engine: string): HomeTable | undefined {
  return (
    table && {
      ...table,
      version: table.version + 1,
      spread: table.spread.filter((each) => each !== engine),
      closed: table.closed.filter((each) => each !== engine),
      pins: table.pins.filter((pin) => pin.engine !== engine),
      requests: table.requests.filter((request) => request.engine !== engine),
    }
  );
}

/** FNV-1a, folded. Stored tables depend on it, so it can never change. */
export function slotOfQueue(name: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193);
  return ((hash ^ (hash >>> 8) ^ (hash >>> 16) ^ (hash >>> 24)) >>> 0) % SLOTS;
}

/** By client id and name, without the owner: a subscription that has none must be found by the user who resumes it. */
export function slotOfSubscription(queueName: string): number {
  const [name, clientId = ""] = queueName.split(".").slice(2).reverse();
  return slotOfQueue(`${clientId === "%" ? "" : clientId}.${name}`);
}

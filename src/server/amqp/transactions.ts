import { Condition } from "../../amqp/errors.ts";
import { amqpError } from "../../amqp/frames/outcomes.ts";
import type { Parting } from "../../engine/queue/recipient.ts";
import type { Transaction } from "../../engine/transaction.ts";
import type { Visit } from "../../engine/visit.ts";

export const UNKNOWN_TRANSACTION = amqpError(
  Condition.unknownTransaction,
  "no such transaction is open on this connection",
);
export const MAX_OPEN_TRANSACTIONS = 10_000;

const ID_BYTES = 6;

/** The open transactions of one connection, by the ids that it knows them by. */
export class Transactions {
  readonly #visit: Visit;
  readonly #open = new Map<number, { readonly transaction: Transaction; readonly controller: object }>();
  #lastId = 0;

  constructor(visit: Visit) {
    this.#visit = visit;
  }

  /** Returns the new transaction's id, unless too many are open. */
  declare(controller: object): Uint8Array | undefined {
    if (this.#open.size >= MAX_OPEN_TRANSACTIONS) return undefined;
    const id = Buffer.alloc(ID_BYTES);
    id.writeUIntBE(++this.#lastId, 0, ID_BYTES);
    this.#open.set(this.#lastId, { transaction: this.#visit.beginTransaction(), controller });
    return id;
  }

  find(id: Uint8Array): Transaction | undefined {
    return this.#open.get(keyOf(id))?.transaction;
  }

  /** Hands a transaction over to be committed or rolled back. No more work can join it. */
  take(id: Uint8Array): Transaction | undefined {
    const transaction = this.find(id);
    this.#open.delete(keyOf(id));
    return transaction;
  }

  /** AMQP 1.0 §4.3: when the link that declared a transaction ends, it is rolled back. Without a link, all are. */
  abandon(how: Parting, controller?: object): void {
    for (const [key, open] of this.#open) {
      if (controller !== undefined && open.controller !== controller) continue;
      this.#open.delete(key);
      open.transaction.rollBack(how);
    }
  }
}

function keyOf(id: Uint8Array): number {
  return id.length === ID_BYTES ? id.reduce((key, byte) => key * 256 + byte, 0) : 0;
}

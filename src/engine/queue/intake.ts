import type { Clock } from "../../base/clock.ts";
import type { Message, Receipt } from "../message.ts";
import { Refusal } from "../refusal.ts";
import type { Capacity } from "./capacity.ts";
import { Entry } from "./entry.ts";
import type { Shelf } from "./shelf.ts";

export interface IntakeOptions {
  readonly capacity: Capacity;
  readonly shelf: Shelf | undefined;
  readonly clock: Clock;
  /** Whether a message waits for room. */
  readonly blocks: boolean;
  /** Whether a new entry is likely to go straight to a consumer. */
  isWaitedFor(): boolean;
  onAdmitted(entry: Entry): void;
  onTurnedAway(message: Message, reason: "withdrawn" | "not-stored"): void;
}

interface Blocked {
  readonly message: Message;
  readonly receipt: Receipt;
}

/** The way into a queue. A message may wait here for room, and then for its commit, and never loses its turn. */
export class Intake {
  lastSequence = 0;
  readonly #options: IntakeOptions;
  #blocked: Blocked[] = [];
  #committing = 0;
  #unblockScheduled = false;

  constructor(options: IntakeOptions) {
    this.#options = options;
  }

  take(message: Message, receipt: Receipt): void {
    const { blocks, capacity } = this.#options;
    if (blocks && (this.#blocked.length > 0 || !capacity.hasRoomFor(message.envelope.bytes.length))) {
      message.envelope.compact();
      this.#blocked.push({ message, receipt });
    } else {
      this.#admit(message, receipt);
    }
  }

  onRoom(): void {
    if (this.#blocked.length === 0 || this.#unblockScheduled) return;
    this.#unblockScheduled = true;
    this.#options.clock.atEndOfTurn(() => this.#unblock());
  }

  /** Forgets the blocked messages of a sender that has gone. It was never told that they were accepted. */
  withdraw(sender: object): void {
    const blocked = this.#blocked;
    this.#blocked = blocked.filter(({ receipt }) => receipt.sender !== sender);
    for (const { message, receipt } of blocked) {
      if (receipt.sender === sender) this.#options.onTurnedAway(message, "withdrawn");
    }
    this.onRoom();
  }

  #unblock(): void {
    this.#unblockScheduled = false;
    let admitted = 0;
    for (const { message, receipt } of this.#blocked) {
      if (!this.#options.capacity.hasRoomFor(message.envelope.bytes.length)) break;
      this.#admit(message, receipt);
      admitted++;
    }
    this.#blocked.splice(0, admitted);
  }

  #admit(message: Message, receipt: Receipt): void {
    const { envelope, expiresAtMs, answers } = message;
    const { shelf, capacity, isWaitedFor, onAdmitted, onTurnedAway } = this.#options;
    const entry = new Entry(++this.lastSequence, envelope.priority, envelope.bytes.length, expiresAtMs);
    entry.envelope = envelope;
    entry.answers = answers;
    if (shelf === undefined || (!envelope.durable && this.#committing === 0)) {
      receipt.confirm();
      onAdmitted(entry);
      return;
    }
    // A non-persistent message waits too, so that it does not overtake a persistent one.
    if (envelope.durable) shelf.add(entry, envelope);
    if (envelope.durable && isWaitedFor()) shelf.reach(entry);
    this.#committing++;
    capacity.promised.add(entry.sizeBytes);
    shelf.journal.afterCommit((error) => {
      this.#committing--;
      capacity.promised.remove(entry.sizeBytes);
      if (error && entry.stored) {
        receipt.refuse(new Refusal("not-stored", `the message could not be stored: ${error.message}`));
        onTurnedAway(message, "not-stored");
        this.onRoom();
      } else {
        receipt.confirm();
        onAdmitted(entry);
      }
    });
  }
}

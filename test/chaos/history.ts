import { openSync, writeSync } from "node:fs";

/** For each kind of event, its fields. `by` is a client. */
interface Events {
  /** `requestor` is the only client that may get it. With `txn`, it shares that transaction's outcome. */
  send: { id; by; to; persistent; limitMs?; ttlMs?; requestor?; txn? };
  /** The outcome of a send or a transaction. Nobody sends a message again under the same id. */
  outcome: { id; outcome: "accepted" | "refused" | "unknown"; engine; error? };
  /** `count` is 1 unless it is marked as redelivered. A request has its `call`, and each attempt its own `id`. */
  delivery: { id; by; from; engine; count; lifetimeMs?; isReleased?; txn?; call? };
  call: { id; by; to; retries; limitMs };
  /** `answers` is the call for which the reply was written. */
  result: { id; answers?; code?; error? };
  /** How many replies a client got that matched none of its calls. */
  unmatchedReplies: { by; count };
  disconnect: { by; error };
  /** An engine has started, in this process. */
  engineStart: { engine; process };
  /** With `delays`, bytes may be held up on their way. It `removes` that engine, which joins again at the repair. */
  fault: { id; what; delays; removes? };
  repair: { id };
  /** A process exited or reported an internal error. */
  processError: { process; what };
  /** `healthProblems` remained after all repairs. `lagMs` is the longest event loop delay of the recorder itself. */
  end: { healthProblems: string[]; leftovers: string[]; lagMs };
}

export type Event = { [Kind in keyof Events]: { kind: Kind; atMs: number } & Events[Kind] }[keyof Events];

/** All that happened, in order. Each event is written at once, so a run that is cut short leaves its history too. */
export class History {
  readonly events: Event[] = [];
  readonly #file: number;
  #serial = 0;

  constructor(path: string) {
    this.#file = openSync(path, "w");
  }

  newId(prefix: string) {
    return `${prefix}${++this.#serial}`;
  }

  /** Uses the wall clock, as the servers' logs do. */
  record<Kind extends keyof Events>(kind: Kind, fields: Events[Kind]) {
    const event = { atMs: Date.now(), kind, ...fields } as Event;
    this.events.push(event);
    writeSync(this.#file, `${JSON.stringify(event)}\n`);
  }
}

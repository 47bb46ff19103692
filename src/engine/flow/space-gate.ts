import type { StreamSpace, Traffic } from "../../store/stream-space.ts";
import { NeverFits, type Refusal, Shortage } from "../model/refusal.ts";

/** What a store writes for each queue besides the message, with room for a peer header. */
const ENTRY_BYTES = 256;

/** Decides on persistent messages for a store that has limited space in NATS. */
export class SpaceGate {
  readonly #space: StreamSpace;
  readonly #journal: { readonly pendingBytes: number };

  constructor(space: StreamSpace, journal: { readonly pendingBytes: number }) {
    this.#space = space;
    this.#journal = journal;
  }

  /** Why messages for a backlog are refused, or are about to be. */
  get shortage(): Refusal | undefined {
    const { shortage } = this.#space;
    return shortage === undefined ? undefined : new Shortage("no-room", shortage);
  }

  /** `transactionBytes` is what will be committed together with the message. */
  decide(
    messageBytes: number,
    queueCount: number,
    transactionBytes: number,
    traffic: Traffic,
  ): "go" | "slow" | Refusal {
    const { pendingBytes } = this.#journal;
    const noSpace = this.#space.check(
      messageBytes + queueCount * ENTRY_BYTES,
      pendingBytes + transactionBytes,
      traffic,
    );
    if (noSpace) return new (noSpace.neverFits ? NeverFits : Shortage)("no-room", noSpace.reason);
    return this.#space.mustWait(pendingBytes) ? "slow" : "go";
  }
}

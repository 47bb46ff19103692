import type { Clock } from "../../../src/base/clock.ts";
import type { Claim } from "../../../src/cluster/membership/held-lease.ts";
import type { Change } from "../../../src/store/store.ts";
import { WatchedStore } from "../../support/watched-store.ts";
import type { NatsLink } from "./nats-link.ts";

const BYTES_PER_MESSAGE = 200;

export interface Opener {
  readonly clock: Clock;
  readonly link: NatsLink;
  readonly claim: Claim;
  onFenced(): void;
  onClosed(): void;
}

/** An engine's store in NATS, as one process has opened it. Once another has, it can still be read but is fenced. */
export class LeasedStore extends WatchedStore {
  override bytesPerMessage = BYTES_PER_MESSAGE;
  readonly claim: Claim;
  readonly #opener: Opener;
  readonly #unanswered = new Set<(error?: Error) => void>();
  #position = 1;
  #isSuperseded = false;
  #ended: Error | undefined;

  constructor(opener: Opener, earlier: LeasedStore | undefined) {
    super(opener.clock);
    this.#opener = opener;
    this.claim = opener.claim;
    if (earlier) {
      const { failure, hasRoomToRemove, canRaiseFlag, overrun } = earlier;
      Object.assign(this, { failure, hasRoomToRemove, canRaiseFlag });
      this.overrun.isRaised = overrun.isRaised;
      this.copyFrom(earlier);
      this.#position = earlier.#position;
      earlier.#isSuperseded = true;
    }
    this.claim.recordPosition(this.#position);
  }

  override commit(changes: readonly Change[], done: (error?: Error) => void) {
    if (this.#ended) return this.#opener.clock.atEndOfTurn(() => done(this.#ended));
    const answer = (error?: Error) => this.#unanswered.delete(answer) && done(error);
    this.#unanswered.add(answer);
    super.commit(changes, answer);
  }

  override async close() {
    this.#end(new Error("The store is closed"));
    this.#opener.onClosed();
  }

  protected override pace(land: () => void, acknowledge: () => void) {
    const { clock, link, onFenced } = this.#opener;
    const cross = (arrive) => link.cross(clock, this.latencyMs(), () => this.#ended || arrive());
    cross(() => {
      if (this.#isSuperseded) {
        return cross(() => {
          onFenced();
          this.#end(new Error("Another process has taken over the store"));
        });
      }
      land();
      const position = ++this.#position;
      cross(() => {
        this.claim.recordPosition(position);
        acknowledge();
      });
    });
  }

  #end(error: Error) {
    this.#ended ??= error;
    for (const answer of this.#unanswered) this.#opener.clock.atEndOfTurn(() => answer(error));
  }
}

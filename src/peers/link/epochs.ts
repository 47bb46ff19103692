import { Condition } from "../../amqp/errors.ts";
import type { AmqpError } from "../../amqp/frames/outcomes.ts";
import { amqpError } from "../../amqp/frames/outcomes.ts";
import { quote } from "../../base/text.ts";
import type { Definitions } from "../../engine/index.ts";
import type { PeerHello } from "../protocol/hello.ts";
import { nameClash } from "../protocol/hello.ts";
import type { Membership } from "../settings.ts";

export type PeerKind = "cluster-member" | "external";

/**
 * The latest known epoch of each engine of the cluster. An engine's epoch goes up whenever a process starts to host it,
 * so a process that has been taken over without noticing is refused by every other engine.
 */
export class Epochs {
  readonly #membership: Membership | undefined;
  readonly #definitions: Definitions;
  readonly #latest = new Map<string, number>();

  constructor(membership: Membership | undefined, definitions: Definitions) {
    this.#membership = membership;
    this.#definitions = definitions;
  }

  /** Returns whether the epoch is later than any seen before. */
  note(engine: string, epoch: number): boolean {
    const isLater = epoch > (this.#latest.get(engine) ?? 0);
    if (isLater) this.#latest.set(engine, epoch);
    return isLater;
  }

  checkEpoch({ name, epoch = 0 }: PeerHello): AmqpError | undefined {
    const latest = this.#latest.get(name) ?? 0;
    return checkNotTakenOver(name, epoch, latest);
  }

  /** Whether an engine is a member of this cluster, or why there can be no link to it. `linked` has its name now. */
  classify(hello: PeerHello, mayBeClusterMember: boolean, linked: PeerHello | undefined): PeerKind | AmqpError {
    const membership = this.#membership;
    const isListed = this.#definitions.isClusterMember(hello.name);
    if (this.#definitions.departures.successors.has(hello.name)) {
      // It may be a new engine of that name, which the cluster's record already lists.
      membership?.onChanged();
      return amqpError(Condition.connectionForced, `engine ${quote(hello.name)} has been removed from this cluster`);
    }
    if (membership === undefined || !mayBeClusterMember || hello.cluster !== membership.cluster) {
      return isListed ? nameClash(hello.name) : (checkExternal(hello, linked) ?? "external");
    }
    if (isListed && !this.note(hello.name, hello.epoch ?? 0)) return this.checkEpoch(hello) ?? "cluster-member";
    membership.onChanged();
    if (isListed) return "cluster-member";
    return amqpError(Condition.connectionForced, `engine ${quote(hello.name)} is not yet known here`);
  }
}

/**
 * Keeps a process that has been taken over from displacing its successor's link.
 * Another cluster's epochs are not remembered beyond that link, since a restore may lower them.
 */
function checkExternal({ name, cluster, epoch = 0 }: PeerHello, linked: PeerHello | undefined): AmqpError | undefined {
  if (cluster === undefined || linked?.cluster !== cluster) return undefined;
  return checkNotTakenOver(name, epoch, linked.epoch ?? 0);
}

function checkNotTakenOver(name: string, epoch: number, latest: number): AmqpError | undefined {
  if (epoch >= latest) return undefined;
  return amqpError(Condition.staleEpoch, `engine ${quote(name)} has been taken over: epoch ${epoch} is now ${latest}`);
}

import { numberOf } from "../../amqp/codec/values.ts";
import { Condition, DecodeError } from "../../amqp/errors.ts";
import { amqpError } from "../../amqp/frames/outcomes.ts";
import type { Attach } from "../../amqp/frames/performatives.ts";
import type { Receiver } from "../../amqp/link/receiver.ts";
import { OUTBOX_PREFIX, type PeeringApi } from "../../engine/index.ts";
import type { PeerConnection } from "../link/peer-connection.ts";
import { isVolatile, type OutboxId, outboxId, queueNameOf } from "../protocol/outbox-id.ts";
import { parse } from "../protocol/parse.ts";
import { HAS_COMMITTED, SENT_UP_TO } from "../protocol/peer-message.ts";
import { RECEIVER_POSITION_PREFIX, readReceiverPosition } from "../protocol/receiver-position.ts";
import type { InboundRouter } from "../routing/inbound-router.ts";
import { originOf } from "../routing/origin.ts";
import { OutboxReceiver } from "./outbox-receiver.ts";
import { RecentStates } from "./recent-states.ts";

/** The largest message that any engine can be set to accept, and room for its peer header. */
const MAX_PEER_MESSAGE_BYTES = 2 ** 30 + 2 ** 22;
const COMMIT_REQUIRED = amqpError(Condition.commitRequired, "the outbox is behind; commit, and attach it again");
const REWOUND = amqpError(Condition.illegalState, "the outbox has gone back to an older state; attach it again");

/** One `OutboxReceiver` for each outbox of each neighbour. A receiver is kept from one link to the next. */
export class OutboxReceivers {
  readonly #peering: PeeringApi;
  readonly #inboundRouter: InboundRouter;
  readonly #byKey = new Map<string, RecentStates<OutboxReceiver>>();
  #isClosed = false;

  constructor(peering: PeeringApi, inboundRouter: InboundRouter) {
    this.#peering = peering;
    this.#inboundRouter = inboundRouter;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Takes no new messages from now on, so a neighbour knows that whatever was not confirmed was not taken. */
  close(): void {
    this.#isClosed = true;
  }

  /** The highest sequence that this engine has taken from an outbox of a neighbour. */
  takenUpTo(neighbour: string, run: string, outbox: string, nonce: string): number {
    const key = keyOf(neighbour, outbox);
    const receiver = this.#byKey.get(key)?.both.find((known) => known.nonce === nonce);
    if (receiver) return receiver.takenUpTo(run);
    const note = this.#peering.metadata.get(key);
    const position = note === undefined ? undefined : readReceiverPosition(key, note);
    return position?.nonce === nonce ? position.upTo : 0;
  }

  /** Deletes the positions of a removed engine's outboxes. */
  forget(neighbour: string): void {
    const { metadata } = this.#peering;
    const prefix = keyOf(neighbour, OUTBOX_PREFIX);
    for (const [rest] of metadata.under(prefix)) metadata.delete(prefix + rest);
    for (const key of this.#byKey.keys()) if (key.startsWith(prefix)) this.#byKey.delete(key);
  }

  attach(peer: PeerConnection, link: Receiver, { source, target, properties }: Attach): void {
    const nonce = source?.address;
    if (nonce === undefined || target?.kind !== "target")
      throw new DecodeError("an outbox's link needs its source and target");
    const outbox = parse(target.address ?? "", outboxId, "an outbox's address");
    const key = keyOf(peer.hello.name, queueNameOf(outbox));
    const receivers = this.#byKey.get(key) ?? new RecentStates<OutboxReceiver>();
    this.#byKey.set(key, receivers);
    const receiver = receivers.use(
      (known) => known.nonce === nonce,
      () => this.#create(key, nonce, outbox, peer),
    );
    const sentUpTo = numberOf(properties?.get(SENT_UP_TO)) ?? Infinity;
    if (!receiver.isAheadOf(sentUpTo)) {
      link.attach({ source, target, maxMessageSize: MAX_PEER_MESSAGE_BYTES }, receiver.handlerFor(link, peer));
    } else if (peer.hello.cluster !== undefined && properties?.get(HAS_COMMITTED) !== true) {
      // A process that was taken over is behind too, and a rewind for it would double what its successor sends again.
      // Epochs cannot tell it from a restored cluster, whose epochs go back, but it cannot commit.
      link.refuse(COMMIT_REQUIRED);
    } else {
      receiver.rewind(sentUpTo, () => link.refuse(REWOUND));
    }
  }

  #create(key: string, nonce: string, outbox: OutboxId, peer: PeerConnection): OutboxReceiver {
    const { metadata: notes, commits: journal, clock, definitions, arriving } = this.#peering;
    const isStored = !(peer.isClusterMember && isVolatile(outbox, definitions));
    return new OutboxReceiver({
      key,
      nonce,
      notes,
      journal: isStored ? journal : undefined,
      clock,
      arriving,
      // An engine that is closed for its removal still answers remote calls.
      isClosed: () => this.#isClosed || (definitions.departures.closed === definitions.self && outbox.kind !== "talk"),
      onRetired: () => this.#forget(key, nonce),
      take: (peerMessage, from) => this.#inboundRouter.take(peerMessage, outbox, originOf(from, outbox)),
    });
  }

  #forget(key: string, nonce: string): void {
    if (this.#byKey.get(key)?.latest?.nonce !== nonce) return;
    this.#byKey.delete(key);
    this.#peering.metadata.delete(key);
  }
}

function keyOf(neighbour: string, outbox: string): string {
  return `${RECEIVER_POSITION_PREFIX}${neighbour}:${outbox}`;
}

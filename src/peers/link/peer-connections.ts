import { Condition } from "../../amqp/errors.ts";
import { type AmqpError, amqpError } from "../../amqp/frames/outcomes.ts";
import type { InterestLinkListener } from "../interest/interest-link.ts";
import type { Advert } from "../protocol/adverts.ts";
import { nameClash } from "../protocol/hello.ts";
import type { RoutingTable } from "../routing/routing-table.ts";
import type { PeerConnection } from "./peer-connection.ts";

export const SUPERSEDED = amqpError(Condition.stolen, "another connection between the two engines is used instead");

/** The engines to which there is a link: one to each, however many connections are tried. */
export class PeerConnections {
  readonly #routingTable: RoutingTable;
  readonly #interestListener: InterestLinkListener;
  readonly #up = new Map<string, PeerConnection>();
  readonly #connected = new Set<PeerConnection>();

  constructor(routingTable: RoutingTable, interestListener: InterestLinkListener) {
    this.#interestListener = interestListener;
    this.#routingTable = routingTable;
  }

  get(name: string): PeerConnection | undefined {
    return this.#up.get(name);
  }

  /** Every open connection, including those whose first routing table has not yet arrived. */
  connected(): Iterable<PeerConnection> {
    return this.#connected;
  }

  add(peer: PeerConnection): void {
    this.#connected.add(peer);
    peer.openInterestLink(this.#interestListener);
  }

  /**
   * Takes a peer's routing table. The link is up only from the first, which shows whether the two networks have a name
   * clash.
   */
  update(peer: PeerConnection, table: readonly Advert[]): AmqpError | undefined {
    const { name } = peer.hello;
    const rival = this.#up.get(name);
    if (rival !== peer) {
      const clash = this.#routingTable.clashIn(table);
      if (clash !== undefined) return nameClash(clash);
      if (rival !== undefined && !supersedes(peer, rival)) return SUPERSEDED;
      this.#up.set(name, peer);
      rival?.drop(SUPERSEDED);
    }
    this.#routingTable.update(name, table);
    return undefined;
  }

  /** Returns whether it was the connection in use for its engine. */
  remove(peer: PeerConnection): boolean {
    const { name } = peer.hello;
    this.#connected.delete(peer);
    if (this.#up.get(name) !== peer) return false;
    this.#up.delete(name);
    this.#routingTable.update(name, undefined);
    return true;
  }
}

/**
 * An engine dials again only when its old connection is dead. When both engines dial, both must keep the same
 * connection.
 */
function supersedes(newer: PeerConnection, older: PeerConnection): boolean {
  return newer.hello.run !== older.hello.run || newer.dialler <= older.dialler;
}

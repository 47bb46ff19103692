export interface ClientIdClaim {
  readonly clientId: string;
  /** Whether it wants the id for itself alone, as JMS does. Plain AMQP lets one container have many connections. */
  readonly sole: boolean;
  /** The same for every connection of one running client, if that says who it is. */
  readonly instance: string | undefined;
  /** Ends the claim's connection, which releases it. */
  evict(): void;
}

/** The client ids that are connected. */
export class ClientIds {
  readonly #claims = new Map<string, Set<ClientIdClaim>>();

  /** Returns whether the claim stands. */
  claim(claim: ClientIdClaim): boolean {
    const { clientId, sole, instance } = claim;
    const [earlier] = this.#claims.get(clientId) ?? [];
    // A client may notice that its connection is dead before we do.
    if (instance !== undefined && earlier?.instance === instance) earlier.evict();
    const others = this.#claims.get(clientId) ?? new Set();
    const [other] = others;
    if (other !== undefined && (sole || other.sole)) return false;
    this.#claims.set(clientId, others.add(claim));
    return true;
  }

  release(claim: ClientIdClaim): void {
    const claims = this.#claims.get(claim.clientId);
    if (claims?.delete(claim) && claims.size === 0) this.#claims.delete(claim.clientId);
  }
}

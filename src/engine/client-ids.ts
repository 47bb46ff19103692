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
    if (this.contest(claim)) return false;
    this.#claims.set(claim.clientId, (this.#claims.get(claim.clientId) ?? new Set<ClientIdClaim>()).add(claim));
    return true;
  }

  /** Whether a connection here stands in the way of a claim, made here or on another engine. */
  contest({ clientId, sole, instance }: Omit<ClientIdClaim, "evict">): boolean {
    const [earlier] = this.#claims.get(clientId) ?? [];
    // A client may notice that its connection is dead before we do.
    if (instance !== undefined && earlier?.instance === instance) earlier.evict();
    const [other] = this.#claims.get(clientId) ?? [];
    return other !== undefined && (sole || other.sole);
  }

  release(claim: ClientIdClaim): void {
    const claims = this.#claims.get(claim.clientId);
    if (claims?.delete(claim) && claims.size === 0) this.#claims.delete(claim.clientId);
  }
}

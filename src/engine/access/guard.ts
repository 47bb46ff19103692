import type { Envelope } from "../../amqp/message/envelope.ts";
import { replyAddressOf } from "../address.ts";
import type { Addresses } from "../addresses.ts";
import type { Client } from "../client.ts";
import { TEMPORARY_PREFIX } from "../names.ts";
import { quote, Refusal } from "../refusal.ts";
import type { Temporaries } from "../temporary/temporaries.ts";
import type { Action } from "./permissions.ts";

const MAX_INVITATIONS = 100_000;
const MAX_ADDRESS_LENGTH = 600;

const VERBS: Record<Action, string> = {
  send: "send to",
  consume: "consume from",
  browse: "browse",
  admin: "administer",
  route: "route",
};

/**
 * Applies users' permissions to canonical addresses. A requestor must be allowed to use the reply-to that it names,
 * and whoever is then given its request is invited to answer there, so responders need no list of their callers.
 */
export class Guard {
  readonly #addresses: Addresses;
  readonly #temporaries: Temporaries;
  /** The users who have been given a request with this reply-to, oldest address first. */
  readonly #invited = new Map<string, Set<string | undefined>>();

  constructor(addresses: Addresses, temporaries: Temporaries) {
    this.#addresses = addresses;
    this.#temporaries = temporaries;
  }

  check(client: Client, action: Action, address: string): Refusal | undefined {
    if (this.#allows(client, action, address)) return undefined;
    return new Refusal("not-allowed", `user "${client.user}" may not ${VERBS[action]} ${quote(address)}`);
  }

  checkReplyTo(client: Client, address: string): Refusal | undefined {
    if (this.#allows(client, "send", address)) return undefined;
    if (!address.startsWith(TEMPORARY_PREFIX) && this.#allows(client, "consume", address)) return undefined;
    const rule = "it may neither consume from it nor send to it";
    return new Refusal("not-allowed", `user "${client.user}" may not name ${quote(address)} as reply-to: ${rule}`);
  }

  /** What to call with each message that a client is given. Nothing, where there are no users. */
  inviter({ user, permissions }: Client): ((request: Envelope) => void) | undefined {
    return permissions && ((request) => this.#invite(user, replyAddressOf(request)));
  }

  forget(address: string): void {
    this.#invited.delete(address);
  }

  #allows(client: Client, action: Action, address: string): boolean {
    const { user, permissions } = client;
    if (permissions === undefined) return true;
    if (action === "send" && this.#invited.get(address)?.has(user)) return true;
    // One that is gone is "not found" to every sender, which tells a late responder the truth. One on another engine
    // can be known only by having been given it.
    if (address.startsWith(TEMPORARY_PREFIX)) {
      const maker = this.#temporaries.makerOf(address);
      if (maker === undefined ? action === "send" : maker.user === user) return true;
    }
    return permissions.allow(action, address);
  }

  #invite(user: string | undefined, replyTo: string | undefined): void {
    if (replyTo === undefined || replyTo.length > MAX_ADDRESS_LENGTH) return;
    const address = this.#addresses.canonical(replyTo);
    const users = this.#invited.get(address);
    if (users !== undefined) {
      users.add(user);
    } else if (!address.startsWith(TEMPORARY_PREFIX) || this.#temporaries.has(address)) {
      this.#invited.set(address, new Set([user]));
      if (this.#invited.size > MAX_INVITATIONS) this.#invited.delete(this.#invited.keys().next().value as string);
    }
  }
}

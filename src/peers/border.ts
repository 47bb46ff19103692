import { Annotation, topicNameOf } from "../amqp/message/conventions.ts";
import type { Envelope } from "../amqp/message/envelope.ts";
import { Cache } from "../base/cache.ts";
import { replyAddressOf } from "../engine/address.ts";
import { type Addresses, bareName } from "../engine/addresses.ts";
import { SYSTEM_PREFIX, TEMPORARY_PREFIX } from "../engine/names.ts";
import { quote, Refusal } from "../engine/refusal.ts";
import { reportAddressOf } from "../engine/reports.ts";
import { type EngineSettings, settingsFor } from "../engine/settings.ts";
import type { Atlas } from "./atlas.ts";
import type { ReturnAddresses } from "./labels.ts";
import type { Neighbour } from "./links/neighbour.ts";
import type { ReplyAddresses } from "./reply-addresses.ts";

/** What other engines may reach on this one: what is global, and the addresses at which it expects replies. */
export class Border {
  readonly #settings: EngineSettings;
  readonly #addresses: Addresses;
  readonly #replies: ReplyAddresses;
  readonly #atlas: Atlas;
  readonly #hasUsers: boolean;
  /** The options of a queue that lives elsewhere open nothing here. */
  readonly #ownQueues: EngineSettings["queues"];
  readonly #global = new Cache<boolean>();

  constructor(
    settings: EngineSettings,
    addresses: Addresses,
    replies: ReplyAddresses,
    atlas: Atlas,
    hasUsers: boolean,
  ) {
    this.#hasUsers = hasUsers;
    this.#atlas = atlas;
    this.#settings = settings;
    this.#addresses = addresses;
    this.#replies = replies;
    this.#ownQueues = new Map([...settings.queues].filter(([key]) => !settings.homes.has(key)));
  }

  /** For traffic of any kind, whether it ends here or not. */
  objectionToPassing(from: Neighbour, address: string): Refusal | undefined {
    if (address.startsWith(TEMPORARY_PREFIX) || (from.permissions?.allow("route", address) ?? true)) return undefined;
    const { name } = this.#settings;
    return new Refusal(
      "not-allowed",
      `engine ${quote(from.who.name)} has no route permission for ${quote(address)} on ${quote(name)}`,
    );
  }

  /** For a send that only passes through on its way to `home`. */
  objectionToSendingOn(from: Neighbour, name: string, home: string): Refusal | undefined {
    const refusal = this.objectionToPassing(from, name);
    // An invitation counts only from the side on which its home is now.
    return refusal && this.#replies.passedFrom(`${name}@${home}`) === this.#atlas.likelyHop(home) ? undefined : refusal;
  }

  /** The engines further on judge a reply-to by our permissions, so we judge it by the neighbour's. */
  objectionToPassingReplyAddresses(from: Neighbour, envelope: Envelope, label: ReturnAddresses): Refusal | undefined {
    if (from.permissions === undefined) return undefined;
    // The far end writes a label's address over the message's own, unless that is a topic's.
    const meant = (written: string | undefined, labelled: string | undefined): (string | undefined)[] =>
      labelled === undefined || topicNameOf(written ?? "") !== undefined ? [written, labelled] : [labelled];
    const report = envelope.annotation(Annotation.reportTo);
    const addresses = [
      ...meant(replyAddressOf(envelope), label.replyTo),
      ...meant(typeof report === "string" ? report : undefined, label.reportTo),
    ];
    for (const address of addresses) {
      const refusal = address === undefined ? undefined : this.#objectionToNaming(from, address);
      if (refusal !== undefined) return closedReplyTo(refusal);
    }
    return undefined;
  }

  /**
   * A request that passes through lets its reply pass back, if it comes from the side of that reply's home. Without
   * users there is nothing to let, and nothing is kept.
   */
  expectReplies(from: Neighbour, { replyTo, reportTo }: ReturnAddresses): void {
    if (!this.#hasUsers) return;
    for (const address of [replyTo, reportTo]) {
      const home = address && this.#addresses.homeOf(address);
      if (home && this.#atlas.likelyHop(home) === from.who.name) this.#replies.notePassed(address, from.who.name);
    }
  }

  /** What a queue's home sends was asked for, and has left the queue. So it needs no permission from that side. */
  objectionToLending(from: Neighbour, address: string): Refusal | undefined {
    const home = this.#addresses.homeOf(address);
    if (home !== undefined && this.#atlas.likelyHop(home) === from.who.name) return undefined;
    return this.objectionToPassing(from, address);
  }

  objectionToSending(from: Neighbour, address: string): Refusal | undefined {
    return this.#expectsReplies(address) ? undefined : this.objectionToUsing(from, address);
  }

  objectionToUsing(from: Neighbour, address: string): Refusal | undefined {
    if (this.isGlobal(address)) return this.objectionToPassing(from, address);
    return new Refusal("not-allowed", `${quote(address)} is not global on engine ${quote(this.#settings.name)}`);
  }

  /** Or another engine could have a responder here write where it may not write itself. */
  objectionToReplyAddresses(from: Neighbour, envelope: Envelope): Refusal | undefined {
    for (const given of [replyAddressOf(envelope), reportAddressOf(envelope)]) {
      const address = given === undefined ? undefined : this.#addresses.canonical(given);
      if (address === undefined || this.#addresses.homeOf(address)) continue;
      const refusal = this.objectionToSending(from, address);
      if (refusal !== undefined) return closedReplyTo(refusal);
    }
    return undefined;
  }

  isGlobal(address: string): boolean {
    if (
      address.length > 600 ||
      address.includes("@") ||
      address.startsWith(SYSTEM_PREFIX) ||
      address.startsWith(TEMPORARY_PREFIX)
    )
      return false;
    const known = this.#global.get(address);
    if (known !== undefined) return known;
    const topic = topicNameOf(address);
    const { global } = settingsFor(topic ?? address, topic === undefined ? this.#ownQueues : this.#settings.topics);
    return this.#global.remember(address, global);
  }

  #objectionToNaming(from: Neighbour, address: string): Refusal | undefined {
    const home = address.startsWith(TEMPORARY_PREFIX) ? undefined : this.#addresses.homeOf(address);
    if (home === undefined) return this.objectionToPassing(from, address);
    if (home === this.#addresses.engine) return this.objectionToSending(from, bareName(address));
    return this.#atlas.likelyHop(home) === from.who.name
      ? undefined
      : this.objectionToSendingOn(from, bareName(address), home);
  }

  #expectsReplies(address: string): boolean {
    return address.startsWith(TEMPORARY_PREFIX) || this.#replies.wasSentOut(address);
  }
}

function closedReplyTo({ detail }: Refusal): Refusal {
  return new Refusal("not-allowed", `its reply-to is closed to it: ${detail}`);
}

import { TOPIC_PREFIX } from "../amqp/message/conventions.ts";
import { Cache } from "../base/cache.ts";
import { SYSTEM_PREFIX, TEMPORARY_PREFIX } from "./names.ts";
import { declarationsFor, type EngineSettings } from "./settings.ts";

/** What an address means on this engine. */
export class Addresses {
  readonly engine: string;
  readonly #settings: EngineSettings;
  readonly #ownSuffix: string;
  readonly #ownTemporaryPrefix: string;
  readonly #remembered = new Cache<string>();

  constructor(settings: EngineSettings) {
    this.engine = settings.name;
    this.#settings = settings;
    this.#ownSuffix = `@${settings.name}`;
    this.#ownTemporaryPrefix = `${TEMPORARY_PREFIX}${settings.name}.`;
  }

  /**
   * The one spelling of an address: `orders` for a queue here, `orders@B` for one on B, and a temporary address without
   * `topic://`, since it is known for what it is whatever a client calls it. Not to be applied twice.
   */
  canonical(address: string): string {
    if (address.startsWith(TEMPORARY_PREFIX)) return address;
    if (address.startsWith(TOPIC_PREFIX + TEMPORARY_PREFIX)) return address.slice(TOPIC_PREFIX.length);
    if (address.includes("@"))
      return address.endsWith(this.#ownSuffix) ? address.slice(0, -this.#ownSuffix.length) : address;
    return this.#settings.homes.size === 0 ? address : (this.#remembered.get(address) ?? this.#declared(address));
  }

  /** The engine that a canonical address names, unless that is this one. */
  homeOf(address: string): string | undefined {
    if (address.startsWith(TEMPORARY_PREFIX)) {
      const end = address.startsWith(this.#ownTemporaryPrefix) ? -1 : address.indexOf(".", TEMPORARY_PREFIX.length);
      return end < 0 ? undefined : address.slice(TEMPORARY_PREFIX.length, end);
    }
    const at = address.indexOf("@");
    return at < 0 || address.startsWith(TOPIC_PREFIX) ? undefined : address.slice(at + 1);
  }

  /** A canonical queue address in the form that means the same on every engine. */
  qualified(address: string): string {
    return address.includes("@") ? address : address + this.#ownSuffix;
  }

  #declared(name: string): string {
    if (name.startsWith(TOPIC_PREFIX) || name.startsWith(SYSTEM_PREFIX) || name.length > 300) return name;
    const { queues, homes } = this.#settings;
    // A pattern without a home only sets options. An exact name without one is a queue here.
    const deciding = declarationsFor(name, queues).findLast((key) => key === name || homes.has(key));
    const home = deciding === undefined ? undefined : homes.get(deciding);
    return this.#remembered.remember(name, home === undefined ? name : `${name}@${home}`);
  }
}

/** A queue's name without its `@engine`. */
export function bareName(address: string): string {
  const at = address.indexOf("@");
  return at < 0 ? address : address.slice(0, at);
}

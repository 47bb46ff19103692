import type { Advert } from "../protocol/adverts.ts";

/** How long after its start an engine waits for its links to the other members, before it goes round those it lacks. */
export const LINK_UP_MS = 5000;

export interface DetoursOptions {
  readonly self: string;
  /** The other engines of the cluster. */
  members(): readonly string[];
  isLinked(engine: string): boolean;
  find(engine: string): Advert | undefined;
}

/**
 * Decides whether messages may reach a member of the cluster by way of another. The members lose an engine that dies,
 * and link to its successor, one after the other, so for a moment there seems to be a way round. Messages that took it
 * would overtake those that wait for the direct link. A detour is therefore offered only when both of its ends advertise
 * that they lack that link, which neither a dead engine nor one that has just started does.
 */
export class Detours {
  readonly #options: DetoursOptions;
  readonly #everLinked = new Set<string>();
  #isStarting = true;

  constructor(options: DetoursOptions) {
    this.#options = options;
  }

  /** For this engine's advert. */
  get unlinked(): string[] {
    return this.#options.members().filter((member) => this.#lacksLinkTo(member));
  }

  onLinked(engine: string): void {
    this.#everLinked.add(engine);
  }

  endStartup(): void {
    this.#isStarting = false;
  }

  /**
   * The members that another can reach only by a detour, and the only ones through which it is offered paths. Offered
   * all, the members would try every order of each other as a path to an engine that has died, before they gave it up.
   */
  neededBy(member: string): string[] {
    const { self, find } = this.#options;
    return (find(member)?.unlinked ?? []).filter((other) => other !== self && find(other)?.unlinked?.includes(member));
  }

  #lacksLinkTo(member: string): boolean {
    return !this.#options.isLinked(member) && (!this.#isStarting || this.#everLinked.has(member));
  }
}

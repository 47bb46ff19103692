import { topicNameOf } from "../amqp/message/conventions.ts";
import type { Envelope } from "../amqp/message/envelope.ts";
import { MessageFields } from "../engine/message-fields.ts";
import { matchesPattern, patternsOverlap } from "../engine/names.ts";
import { declarationsFor, type EngineSettings } from "../engine/settings.ts";
import type { Subscription } from "../engine/topic/topic.ts";
import type { Atlas, Interest } from "./atlas.ts";
import type { PeerSettings } from "./settings.ts";

/**
 * Who wants a global topic's messages. The publisher's engine lists the interested engines, and each engine on the way
 * divides that list among its next hops. So one copy crosses each link, and no engine gets two, even in a ring.
 */
export class GlobalTopics {
  readonly #declared: EngineSettings["topics"];
  readonly #globalPatterns: readonly string[];
  readonly #routes: PeerSettings["routes"];
  readonly #atlas: Atlas;

  constructor(declared: EngineSettings["topics"], routes: PeerSettings["routes"], atlas: Atlas) {
    this.#declared = declared;
    this.#globalPatterns = [...declared].filter(([, settings]) => settings.global).map(([pattern]) => pattern);
    this.#routes = routes;
    this.#atlas = atlas;
  }

  get exist(): boolean {
    return this.#globalPatterns.length > 0;
  }

  /** What this engine's subscriptions want of the others. */
  interestsOf(subscriptions: Iterable<Subscription>): Interest[] {
    const durableByTopic = new Map<string, boolean>();
    for (const subscription of this.exist ? subscriptions : []) {
      const topic = topicNameOf(subscription.topic);
      if (topic === undefined || !this.#globalPatterns.some((pattern) => patternsOverlap(pattern, topic))) continue;
      durableByTopic.set(topic, subscription.durable || durableByTopic.get(topic) === true);
    }
    return Array.from(durableByTopic, ([topic, durable]) => ({ topic, durable }));
  }

  interestedIn(address: string): string[] {
    const name = topicNameOf(address) ?? address;
    const wants = (engine: string): boolean =>
      this.#atlas.interestsOf(engine).some(({ topic }) => matchesPattern(topic, name));
    return [...this.#atlas.knownEngines()].filter(wants);
  }

  /** The engines by their next hop, leaving out any hop whose route's selector the message does not match. */
  divide(
    engines: readonly string[],
    address: string,
    envelope: Envelope,
    via: readonly string[] = [],
  ): Map<string, string[]> {
    const byHop = new Map<string, string[]>();
    for (const engine of engines) {
      const likely = this.#atlas.likelyHop(engine);
      if (!this.#mayCross(likely, topicNameOf(address) ?? address, envelope)) continue;
      // Engines may each remember the other as the last way to a third. Then it waits here, in that third's own lane.
      const hop = via.includes(likely) ? engine : likely;
      byHop.set(hop, [...(byHop.get(hop) ?? []), engine]);
    }
    return byHop;
  }

  /** Topics that are declared together share their lanes, because there is no end to the names of topics. */
  laneSubjectOf(address: string): string {
    const name = topicNameOf(address) ?? address;
    return declarationsFor(name, this.#declared).at(-1) ?? name;
  }

  #mayCross(hop: string, name: string, envelope: Envelope): boolean {
    const selectors = this.#routes.get(hop)?.selectors;
    const selector = selectors?.get(declarationsFor(name, selectors).at(-1) ?? "");
    return selector?.matches(new MessageFields(() => envelope, 0)) ?? true;
  }
}

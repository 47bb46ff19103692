import { Capability } from "../../amqp/frames/capabilities.ts";
import { filterSet, type Source, type Target } from "../../amqp/frames/termini.ts";
import { topicNameOf } from "../../amqp/message/conventions.ts";
import { wrong } from "../arguments.ts";

export const TEMPORARY_SOURCE: Source = {
  kind: "source",
  dynamic: true,
  expiryPolicy: "link-detach",
  capabilities: [Capability.temporaryQueue],
};

export function sourceAt(address: string, selector: string | undefined, noLocal = false): Source {
  if (selector && typeof selector !== "string") throw wrong("selector", "a string", selector);
  return { kind: "source", ...nodeAt(address), filter: filterSet(selector, noLocal) };
}

export function targetAt(address: string): Target {
  return { kind: "target", ...nodeAt(address) };
}

/** A bare name and a capability, which is how every JMS broker tells a topic from a queue. */
function nodeAt(address: string): { address: string; capabilities: string[] } {
  const topic = topicNameOf(address);
  return { address: topic ?? address, capabilities: [topic === undefined ? Capability.queue : Capability.topic] };
}

import type { Ending } from "../../amqp/ending.ts";
import { Condition } from "../../amqp/errors.ts";
import { type AmqpError, amqpError } from "../../amqp/frames/outcomes.ts";
import { type Attach, SenderSettleMode } from "../../amqp/frames/performatives.ts";
import type { Source, Target } from "../../amqp/frames/termini.ts";
import type { Receiver } from "../../amqp/link/receiver.ts";
import type { Sender } from "../../amqp/link/sender.ts";
import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import { Refusal } from "../../engine/refusal.ts";
import { EVICTIONS, errorFor } from "./conditions.ts";
import { ConsumerLink } from "./consumer-link.ts";
import { readFilters } from "./filters.ts";
import { ProducerLink } from "./producer-link.ts";

// A client's attach, turned into a producer or a consumer. Each function returns the error with which to refuse it.

export interface Caller {
  readonly engine: Engine;
  readonly client: Client;
}

export function attachProducer(caller: Caller, link: Receiver, remote: Attach): AmqpError | undefined {
  const { source, target = { kind: "target" }, sndSettleMode } = remote;
  if (target.kind === "coordinator") return notImplemented("transactions");
  if (isTopic(target)) return notImplemented("topics");
  const { address, onEnded } = nodeOf(caller, link, target);
  const producer = caller.engine.openProducer(address);
  if (producer instanceof Refusal) return errorFor(producer);
  const maxMessageSize = caller.engine.settings.maxMessageBytes;
  link.attach(
    { source, target: { ...target, address }, sndSettleMode, maxMessageSize },
    new ProducerLink(link, producer, onEnded),
  );
  return undefined;
}

export function attachConsumer(caller: Caller, link: Sender, remote: Attach): AmqpError | undefined {
  const { source = { kind: "source" }, target, rcvSettleMode } = remote;
  if (isTopic(source)) return notImplemented("topics");
  if (source.distributionMode === "copy") return notImplemented("browsers");
  const filters = readFilters(source.filter);
  if (filters.kind === "error") return filters;
  const { address, onEnded } = nodeOf(caller, link, source);
  if (address === undefined) return amqpError(Condition.notFound, "a receiver needs an address, or a dynamic source");
  const handler = new ConsumerLink(link, remote, onEnded);
  const consumer = caller.engine.openConsumer(caller.client, address, filters.selector, handler);
  if (consumer instanceof Refusal) return errorFor(consumer);
  handler.consumer = consumer;
  const { settled, unsettled } = SenderSettleMode;
  const sndSettleMode = remote.sndSettleMode === settled ? settled : unsettled;
  link.attach(
    { source: { ...source, address, filter: filters.applied }, target, sndSettleMode, rcvSettleMode },
    handler,
  );
  return undefined;
}

interface Node {
  readonly address: string | undefined;
  readonly onEnded: (ending: Ending) => void;
}

/** AMQP 1.0 §3.5.3: a dynamic terminus asks for a new node, which lives as long as its link. */
function nodeOf({ engine, client }: Caller, link: Sender | Receiver, terminus: Source | Target): Node {
  if (!terminus.dynamic) return { address: terminus.address || undefined, onEnded: () => {} };
  const tenancy = engine.temporaryQueues.acquire(client, link.name, () => link.close(EVICTIONS["queue-reclaimed"]));
  return {
    address: tenancy.address,
    onEnded: ({ scope, error }) => (scope === "connection" && error ? tenancy.suspend() : tenancy.end()),
  };
}

function isTopic({ address, capabilities = [] }: Source | Target): boolean {
  return address?.startsWith("topic://") || capabilities.includes("topic") || capabilities.includes("temporary-topic");
}

function notImplemented(what: string): AmqpError {
  return amqpError(Condition.notImplemented, `${what} are not supported`);
}

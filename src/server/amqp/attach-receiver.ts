import { Typed } from "../../amqp/codec/values.ts";
import { Condition } from "../../amqp/errors.ts";
import { Capability, Property } from "../../amqp/frames/capabilities.ts";
import { type AmqpError, amqpError } from "../../amqp/frames/outcomes.ts";
import { type Attach, SenderSettleMode } from "../../amqp/frames/performatives.ts";
import type { Source } from "../../amqp/frames/termini.ts";
import type { AttachFields } from "../../amqp/link/link.ts";
import type { Sender } from "../../amqp/link/sender.ts";
import type { Feed } from "../../engine/queue/recipient.ts";
import { notStored, quote, Refusal } from "../../engine/refusal.ts";
import type { Visit } from "../../engine/visit.ts";
import type { Caller } from "./caller.ts";
import { errorFor } from "./conditions.ts";
import { ConsumerLink } from "./consumer-link.ts";
import { readFilters } from "./filters.ts";
import { nodeOf } from "./nodes.ts";
import { sourceOfDurable, subscriptionNameOf, subscriptionRequestOf } from "./subscription-terms.ts";

/** Answers a client that wants to receive, or returns the error with which to refuse it. */
export function attachReceiver(caller: Caller, link: Sender, remote: Attach): AmqpError | undefined {
  const { visit } = caller;
  // AMQP 1.0 §2.6.3: without a source, a link asks for the one that its name had before.
  const source = remote.source ?? sourceOfDurable(visit, remote);
  if (source === undefined) {
    return amqpError(
      Condition.notFound,
      `there is no durable subscription ${quote(subscriptionNameOf(visit, remote).name)}`,
    );
  }
  const { address, engineAddress, onLinkEnded } = nodeOf(visit, link, source);
  if (engineAddress === undefined)
    return amqpError(Condition.notFound, "a receiver needs an address, or a dynamic source");
  const handler = new ConsumerLink(link, remote, caller, onLinkEnded);
  link.adopt(handler);
  const isTopic = visit.isTopic(engineAddress);
  const filters = readFilters(source.filter, isTopic);
  if (filters.kind === "error") return filters;
  const answer = answerTo(remote, { ...source, address, filter: filters.applied });

  if (remote.desiredCapabilities?.includes(Capability.purge)) {
    const purged = visit.purge(engineAddress, filters.selector);
    if (purged instanceof Refusal) return errorFor(purged);
    const properties = new Map([[Property.purged, new Typed("ulong", BigInt(purged))]]);
    attachOnceStored(visit, link, { ...answer, properties }, handler);
    return undefined;
  }

  const request = isTopic ? subscriptionRequestOf(visit, remote, source, engineAddress, filters) : undefined;
  let feed: Feed | Refusal;
  if (request) feed = visit.subscribe(request, handler);
  else if (source.distributionMode === "copy") feed = visit.browse(engineAddress, filters.selector, handler);
  else feed = visit.consume(engineAddress, filters.selector, handler);
  if (feed instanceof Refusal) return errorFor(feed);
  handler.feed = feed;

  if (request?.durable) {
    // §2.6.6: a durable terminus ends when its link is closed, and stays when that is only detached.
    handler.onClosedByPeer = (farewell): void => {
      const refusal = visit.unsubscribe(request.name);
      if (refusal) farewell(errorFor(refusal));
      else visit.afterCommit((error) => farewell(error && errorFor(notStored(error))));
    };
    attachOnceStored(visit, link, answer, handler);
  } else {
    link.attach(answer, handler);
  }
  return undefined;
}

function answerTo({ target, sndSettleMode, rcvSettleMode }: Attach, source: Source): AttachFields {
  const { settled, unsettled } = SenderSettleMode;
  return { source, target, sndSettleMode: sndSettleMode === settled ? settled : unsettled, rcvSettleMode };
}

/** The client takes our attach to mean that what it asked for will survive a crash. */
function attachOnceStored(visit: Visit, link: Sender, answer: AttachFields, handler: ConsumerLink): void {
  visit.afterCommit((error) => {
    if (error) link.refuse(errorFor(notStored(error)));
    else link.attach(answer, handler);
    link.resume();
  });
}

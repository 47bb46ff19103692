import { quote } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import {
  type CanonicalAddress,
  type ClientIdentity,
  type DeliveryTarget,
  type Engine,
  isTemporaryAddress,
  Refusal,
  whenRegistered,
} from "../../../engine/index.ts";
import type { Selector } from "../../../selector/index.ts";
import { HttpError, unlessRefused } from "../http-error.ts";
import { type MessageView, viewOf } from "./view.ts";

export const BROWSE_TIMEOUT_MS = 10_000;

/** Which of the waiting messages are wanted. */
export interface BrowseRange {
  readonly selector: Selector | undefined;
  readonly offset: number;
  readonly limit: number;
}

export interface Browsed {
  /** Less than the offset if the point ended first. */
  readonly skipped: number;
  readonly views: readonly MessageView[];
}

/** Browses a point of this engine, or a queue across a route. Undefined for a point that has never been used. */
export async function browseLocally(
  engine: Engine,
  reader: ClientIdentity,
  address: CanonicalAddress,
  { selector, offset, limit }: BrowseRange,
): Promise<Browsed | undefined> {
  const { clock, addresses, management } = engine;
  // Browsing would auto-create the queue, and a GET must change nothing.
  if (addresses.homeOf(address) === undefined && management.findQueue(address) === undefined) {
    return unlessRefused(management.checkPermission(reader, "browse", address));
  }

  const browsed = { skipped: 0, views: [] as MessageView[] };
  let finish: (failure?: Refusal | HttpError) => void = () => {};
  const finished = new Promise<Refusal | HttpError | undefined>((resolve) => {
    finish = resolve;
  });
  const credit = (): number => offset + limit - browsed.skipped - browsed.views.length;
  const deliveryTarget: DeliveryTarget = {
    get ready(): boolean {
      return credit() > 0;
    },
    get credit(): number {
      return credit();
    },
    draining: true,
    deliver(message): void {
      if (browsed.skipped < offset) browsed.skipped++;
      else if (browsed.views.push(viewOf(message.bytes, clock.wallTime())) === limit) finish();
    },
    caughtUp: () => finish(),
    evict: (reason) => finish(reason instanceof Refusal ? reason : queueNotFound(address)),
  };
  const point = isTemporaryAddress(address) ? address : addresses.qualified(address);
  const consumer = unlessRefused(engine.connect(reader).browse(point, selector, deliveryTarget));
  const timeout = clock.after(BROWSE_TIMEOUT_MS, () =>
    finish(new HttpError(504, `${quote(address)} could not be read within ${formatDuration(BROWSE_TIMEOUT_MS)}`)),
  );
  whenRegistered(consumer, (refusal) => (refusal ? finish(refusal) : consumer.pull()));
  const failure = await finished;
  timeout.cancel();
  consumer.close("cleanly");
  if (failure instanceof HttpError) throw failure;
  return unlessRefused(failure ?? browsed);
}

export function queueNotFound(address: string): Refusal {
  return new Refusal("not-found", `there is no queue ${quote(address)}`);
}

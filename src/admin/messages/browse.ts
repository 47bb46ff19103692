import { formatDuration } from "../../base/units.ts";
import { Permissions } from "../../engine/access/permissions.ts";
import { bareName } from "../../engine/addresses.ts";
import type { Client } from "../../engine/client.ts";
import { nameProblem } from "../../engine/names.ts";
import { type Recipient, whenKnown } from "../../engine/queue/recipient.ts";
import { quote, Refusal } from "../../engine/refusal.ts";
import type { Selector } from "../../selector/index.ts";
import { HttpError } from "../failures.ts";
import { Caller } from "../login.ts";
import type { Reports } from "../reports.ts";
import { type MessageView, viewOf } from "./view.ts";

const PATIENCE_MS = 10_000;

export async function browse(
  reports: Reports,
  caller: Caller,
  address: string,
  selector: Selector | undefined,
  limit: number,
): Promise<MessageView[] | Refusal> {
  const { engine } = reports;
  const { clock } = engine.parts;
  const reader = asReader(caller);
  const objection = await objectionTo(reports, reader, address);
  if (objection) return objection;

  const views: MessageView[] = [];
  let finish: (result: MessageView[] | Refusal | HttpError) => void = () => {};
  const finished = new Promise<MessageView[] | Refusal | HttpError>((resolve) => {
    finish = resolve;
  });
  const recipient: Recipient = {
    get ready(): boolean {
      return views.length < limit;
    },
    get credit(): number {
      return limit - views.length;
    },
    draining: true,
    deliver(bytes, copy): void {
      if (views.push(viewOf(bytes, clock.now())) === limit) finish(views);
      copy?.accept();
    },
    caughtUp: () => finish(views),
    evict: (reason) => finish(reason instanceof Refusal ? reason : absent(address)),
  };
  const feed = engine.visit(reader).browse(address, selector, recipient);
  if (feed instanceof Refusal) return feed;
  const patience = clock.after(PATIENCE_MS, () =>
    finish(new HttpError(504, `${quote(address)} could not be read within ${formatDuration(PATIENCE_MS)}`)),
  );
  whenKnown(feed, (refusal) => (refusal ? finish(refusal) : feed.pull()));
  const result = await finished;
  patience.cancel();
  feed.close("cleanly");
  if (result instanceof HttpError) throw result;
  return result;
}

export function purge(
  { engine }: Reports,
  caller: Caller,
  address: string,
  selector: Selector | undefined,
): Promise<number | Refusal> {
  const visit = engine.visit(caller);
  return new Promise((resolve) =>
    visit.purge(address, selector, (purged) => visit.afterCommit((refusal) => resolve(refusal ?? purged))),
  );
}

/** Whoever may purge a queue may look first. */
function asReader({ user, permissions }: Caller): Caller {
  const browse = (["browse", "consume", "admin"] as const).flatMap((action) => permissions?.patternsFor(action) ?? []);
  return new Caller(user, permissions && new Permissions({ browse }));
}

/** Browsing creates a queue, which a GET must not. */
async function objectionTo(reports: Reports, reader: Client, given: string): Promise<Refusal | undefined> {
  const { addresses, definitions, guard } = reports.engine.parts.directory;
  const address = addresses.canonical(given);
  const [name, home] = [bareName(address), addresses.homeOf(address)];
  if (nameProblem(name) !== undefined || (home !== undefined && !definitions.isFellow(home))) return undefined;
  const refusal = guard.check(reader, "browse", address);
  if (refusal !== undefined) return refusal;
  return (await reports.queues(name)).some((point) => point.name === name) ? undefined : absent(given);
}

function absent(address: string): Refusal {
  return new Refusal("not-found", `there is no queue ${quote(address)}`);
}

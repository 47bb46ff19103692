import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { path } from "../../api/http.ts";
import type { BrowsedMessage, QueueSummary } from "../../api/types.ts";
import { useAction } from "../../api/use-action.ts";
import { usePoll } from "../../api/use-poll.ts";
import { count, sum } from "../../format.ts";
import { linkTo } from "../../navigation.ts";
import { ConfirmButton } from "../../parts/confirm-button.tsx";
import { Card, Figure, Page } from "../../parts/layout.tsx";
import { Failure } from "../../parts/states.tsx";
import { messagesPath, purge, type Report, retry } from "./chores.ts";
import { UNDELIVERED } from "./dead-letters.ts";
import { BROWSE_LIMIT, MessageList } from "./message-list.tsx";
import { addressOfPoint, consumersPerPoint, PointLinks } from "./point-links.tsx";
import { SelectorForm } from "./selector-form.tsx";

/** A queue, or with `queue@engine` one point of it. */
export function QueueView({ address }: { readonly address: string }): VNode {
  const name = address.replace(/@[^@]*$/, "");
  const [selector, setSelector] = useState("");
  const [outcome, run] = useAction<Report>();
  const poll = usePoll<QueueSummary[]>(path`queues?search=${name}&limit=1000`);
  const messages = usePoll<BrowsedMessage[]>(`${messagesPath(address, selector)}&limit=${BROWSE_LIMIT}`, 3000);
  const points = (poll.data ?? []).filter((point) => point.name === name || point.name === address);
  const shown = points.filter((point) => point.name === address || addressOfPoint(point) === address);

  const perform = async (chore: () => Promise<Report>): Promise<void> => {
    await run(chore);
    poll.refresh();
    messages.refresh();
  };
  const onRetry = name === UNDELIVERED ? (messageId: string) => perform(() => retry({ messageId })) : undefined;

  const lead = (
    <>
      <a href={linkTo("queues")}>All queues</a>
      {name !== address && (
        <>
          {" · one point of "}
          <a href={linkTo("queues", name)}>{name}</a>
        </>
      )}
    </>
  );
  const actions = (
    <>
      {address === UNDELIVERED && selector === "" && (
        <ConfirmButton
          label="Retry all"
          question="Retry every dead letter?"
          onConfirm={() => perform(() => retry({ all: true }))}
        >
          Each goes back to the queue that it came from.
        </ConfirmButton>
      )}
      <ConfirmButton
        label="Purge"
        question={`Purge ${address}?`}
        isDestructive
        onConfirm={() => perform(() => purge(address, selector))}
      >
        This discards every waiting message{selector && ` that matches ${selector}`}, and cannot be undone. Messages
        that a consumer holds are left.
      </ConfirmButton>
    </>
  );

  return (
    <Page title={address} lead={lead} poll={poll}>
      {shown.length > 0 && (
        <dl class="tiles">
          <Figure label="Messages" value={count(sum(shown, ({ depth }) => depth))} />
          <Figure
            label="Consumers"
            value={consumersPerPoint(shown)}
            unit={shown.length > 1 ? "per point" : undefined}
          />
          <div class="figure wide">
            <dt>Points</dt>
            <dd>
              <PointLinks points={points} />
            </dd>
          </div>
        </dl>
      )}
      {outcome.phase === "failed" && <Failure error={outcome.error} />}
      <div role="status" class="announcer">
        {outcome.phase === "done" && (
          <div class={`notice ${outcome.result.failures.length > 0 ? "warn" : "good"}`}>
            <strong>{outcome.result.summary}</strong>
            {outcome.result.failures.map((failure) => (
              <p key={failure}>{failure}</p>
            ))}
          </div>
        )}
      </div>
      <Card title="Waiting messages" aside={actions}>
        <SelectorForm onApply={setSelector} />
        {messages.error && !poll.error ? (
          <Failure error={messages.error} />
        ) : (
          messages.data && <MessageList messages={messages.data} isFiltered={selector !== ""} onRetry={onRetry} />
        )}
      </Card>
    </Page>
  );
}

import type { AmqpError } from "../../amqp/frames/outcomes.ts";
import type { Attach } from "../../amqp/frames/performatives.ts";
import type { Receiver } from "../../amqp/link/receiver.ts";
import type { Sender } from "../../amqp/link/sender.ts";
import {
  type InterestChanges,
  type InterestMessage,
  readInterestMessage,
  writeInterestMessage,
} from "../protocol/interest-messages.ts";
import { InterestFeed } from "./interest-feed.ts";
import type { InterestTable } from "./interest-table.ts";

export const INTERESTS = "interests";
/** Credit bounds the work that either engine does on a large table in one turn of the event loop. */
const CREDIT = 8;
const MAX_MESSAGE_BYTES = 1024 * 1024;

export interface InterestLinkListener {
  tableOf(engine: string): InterestTable | undefined;
  onChanges(link: InterestLink, changes: InterestChanges): void;
  /** The link has something to send, and `flush` should follow soon. */
  onPending(link: InterestLink): void;
}

export interface InterestLinkOptions {
  readonly sender: Sender;
  readonly isClusterMember: boolean;
  readonly listener: InterestLinkListener;
  onDetach(error: AmqpError | undefined): void;
}

/** The pair of AMQP links over which two neighbours ask each other for interest tables, and send them. */
export class InterestLink {
  readonly #options: InterestLinkOptions;
  /** These three are by the engine whose interests they concern. */
  readonly #requests = new Map<string, InterestMessage>();
  readonly #feeds = new Map<string, { readonly id: number; readonly feed: InterestFeed }>();
  readonly #pending = new Set<string>();
  #feedCount = 0;

  constructor(options: InterestLinkOptions) {
    this.#options = options;
    options.sender.attach(
      { source: { kind: "source" }, target: { kind: "target", address: INTERESTS } },
      { onReady: () => this.flush(), onDetach: ({ error }) => options.onDetach(error) },
    );
  }

  listen(link: Receiver, { source, target }: Attach): void {
    let received = 0;
    link.attach(
      { source, target, maxMessageSize: MAX_MESSAGE_BYTES },
      {
        onDelivery: ({ bytes }) => {
          if (++received % (CREDIT / 2) === 0) link.setCredit(CREDIT);
          this.#receive(readInterestMessage(bytes.toString()));
        },
        onDetach: ({ error }) => this.#options.onDetach(error),
      },
    );
    link.setCredit(CREDIT);
  }

  /** Returns the number of the feed, which tells its messages from those of an earlier one. */
  follow(engine: string): number {
    const feed = ++this.#feedCount;
    this.#request({ engine, kind: "follow", feed });
    return feed;
  }

  unfollow(engine: string): void {
    this.#request({ engine, kind: "unfollow" });
  }

  flush(): void {
    const { sender } = this.#options;
    for (const [engine, request] of this.#requests) {
      if (!sender.ready) return;
      this.#requests.delete(engine);
      this.#send(request);
    }
    // A feed with more to send goes to the back, so that a large table does not hold up the changes to another.
    for (const engine of this.#pending) {
      if (!sender.ready) return;
      this.#pending.delete(engine);
      const served = this.#feeds.get(engine);
      if (!served?.feed.isPending) continue;
      this.#send({ engine, kind: "interests", feed: served.id, ...served.feed.takePiece() });
      this.#pending.add(engine);
    }
  }

  close(): void {
    for (const engine of this.#feeds.keys()) this.#endFeed(engine);
  }

  #request(request: InterestMessage): void {
    this.#requests.set(request.engine, request);
    this.#options.listener.onPending(this);
  }

  #send(message: InterestMessage): void {
    this.#options.sender.send(Buffer.from(writeInterestMessage(message)));
  }

  #receive(message: InterestMessage): void {
    const { listener, isClusterMember } = this.#options;
    if (message.kind === "interests") {
      listener.onChanges(this, message);
      return;
    }
    const { engine } = message;
    this.#endFeed(engine);
    const table = listener.tableOf(engine);
    if (message.kind === "unfollow" || table === undefined) return;
    const onPending = (): void => {
      this.#pending.add(engine);
      listener.onPending(this);
    };
    this.#feeds.set(engine, { id: message.feed, feed: new InterestFeed(table, isClusterMember, onPending) });
    onPending();
  }

  #endFeed(engine: string): void {
    this.#feeds.get(engine)?.feed.close();
    this.#feeds.delete(engine);
  }
}

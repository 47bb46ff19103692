import type { Selector } from "../selector/index.ts";
import type { Client } from "./client.ts";
import type { Directory } from "./directory.ts";
import { SYSTEM_PREFIX, TEMPORARY_PREFIX, UNDELIVERED } from "./names.ts";
import { Producer, type ProducerOptions } from "./producer.ts";
import type { Queue } from "./queue/queue.ts";
import type { Feed, Recipient } from "./queue/recipient.ts";
import { quote, Refusal } from "./refusal.ts";
import type { TemporaryKind, Tenancy } from "./temporaries.ts";
import type { SubscriptionName } from "./topic/subscription-name.ts";
import type { SubscriptionRequest } from "./topic/subscriptions.ts";
import type { Subscription } from "./topic/topic.ts";
import { Transaction, type TransactionOptions } from "./transaction.ts";

export type VisitOptions = ProducerOptions & TransactionOptions;

/** All that one client can ask of an engine. Addresses come as the client wrote them, and permissions are checked. */
export class Visit {
  readonly client: Client;
  readonly #options: VisitOptions;
  readonly #directory: Directory;

  constructor(client: Client, options: VisitOptions) {
    this.client = client;
    this.#options = options;
    this.#directory = options.directory;
  }

  isTopic(address: string): boolean {
    return this.#directory.topics.owns(this.#directory.canonical(address));
  }

  acquireTemporary(label: string, kind: TemporaryKind, onReclaimed: () => void): Tenancy {
    return this.#directory.temporaries.acquire(this.client, label, kind, onReclaimed);
  }

  produce(given: string | undefined): Producer | Refusal {
    const directory = this.#directory;
    const address = given === undefined ? undefined : directory.canonical(given);
    // A client that reconnects restores all of its producers or none, so one whose requestor has gone must not be
    // refused. Its messages are.
    if (
      address !== undefined &&
      (directory.temporaries.has(address) || !directory.temporaries.couldHaveIssued(address))
    ) {
      const destination = directory.destination(this.client, address);
      if (destination instanceof Refusal) return destination;
    }
    return new Producer(this.#options, this.client, address);
  }

  consume(given: string, selector: Selector | undefined, recipient: Recipient): Feed | Refusal {
    const { queues, guard, addresses, beyond } = this.#directory;
    const address = this.#directory.canonical(given);
    if (address.startsWith(SYSTEM_PREFIX) && address !== UNDELIVERED) {
      return new Refusal(
        "not-allowed",
        `${quote(address)} belongs to the broker; join a subscription through its topic`,
      );
    }
    const options = { recipient, selector, onHanded: guard.inviter(this.client) };
    const refusal = this.#objectionToReading("consume", address);
    const home = addresses.homeOf(address);
    if (home !== undefined) return refusal ?? beyond.consume(address, home, options);
    const queue = refusal ?? queues.resolve(address);
    return queue instanceof Refusal ? queue : queue.subscribe(options);
  }

  browse(given: string, selector: Selector | undefined, recipient: Recipient): Feed | Refusal {
    const address = this.#directory.canonical(given);
    const home = this.#directory.addresses.homeOf(address);
    if (home !== undefined) {
      return (
        this.#objectionToReading("browse", address) ?? this.#directory.beyond.browse(address, home, selector, recipient)
      );
    }
    const queue =
      this.#queueBehind(address) ??
      this.#objectionToReading("browse", address) ??
      this.#directory.queues.resolve(address);
    return queue instanceof Refusal ? queue : queue.browse(recipient, selector);
  }

  /** Returns how many messages it discarded. */
  purge(given: string, selector: Selector | undefined): number | Refusal {
    const address = this.#directory.canonical(given);
    const home = this.#directory.addresses.homeOf(address);
    if (home !== undefined)
      return new Refusal("not-allowed", `${quote(address)} can be purged only on engine ${quote(home)}`);
    const queue = this.#directory.guard.check(this.client, "admin", address) ?? this.#directory.queues.find(address);
    if (queue === undefined) return new Refusal("not-found", `there is no queue ${quote(address)}`);
    return queue instanceof Refusal ? queue : queue.purge(selector);
  }

  subscribe(given: SubscriptionRequest, recipient: Recipient): Feed | Refusal {
    const { subscriptions, topics, guard } = this.#directory;
    const request = { ...given, topic: this.#directory.canonical(given.topic) };
    if (!topics.owns(request.topic))
      return new Refusal("not-found", `temporary topic ${quote(request.topic)} does not exist`);
    // To replace a subscription is to discard its messages, which only one who may read them may do.
    const replaced = subscriptions.namedBy(request)?.topic ?? request.topic;
    const refusal = this.#objectionToReading("consume", request.topic) ?? this.#objectionToReading("consume", replaced);
    return refusal ?? subscriptions.join(request, { recipient, onHanded: guard.inviter(this.client) });
  }

  findDurable(name: SubscriptionName): Subscription | undefined {
    return this.#directory.subscriptions.findDurable(name);
  }

  /** Only for a client that has just been its consumer. */
  unsubscribe(name: SubscriptionName): Refusal | undefined {
    return this.#directory.subscriptions.unsubscribe(name);
  }

  beginTransaction(): Transaction {
    return new Transaction(this.#options);
  }

  /** Calls back once what this client has changed so far is stored, or cannot be. */
  afterCommit(done: (error?: Error) => void): void {
    if (this.#options.journal) this.#options.journal.afterCommit(done);
    else done();
  }

  /** A subscription's queue shows what its topic was sent, so it takes the right to browse that. */
  #queueBehind(address: string): Queue | Refusal | undefined {
    const subscription = this.#directory.subscriptions.ofQueue(address);
    return subscription && (this.#objectionToReading("browse", subscription.topic) ?? subscription.queue);
  }

  #objectionToReading(action: "consume" | "browse", address: string): Refusal | undefined {
    const { temporaries, guard } = this.#directory;
    if (!address.startsWith(TEMPORARY_PREFIX)) return guard.check(this.client, action, address);
    const isGone = !temporaries.has(address) && this.#directory.addresses.homeOf(address) === undefined;
    if (isGone || temporaries.isHeldBy(address, this.client)) return undefined;
    return new Refusal("not-owner", `only the connection that created ${quote(address)} may consume from it`);
  }
}

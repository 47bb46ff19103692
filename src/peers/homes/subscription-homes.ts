import {
  type Answered,
  afterCommit,
  type ConsumerHandle,
  type ConsumerOptions,
  HOME_UNSETTLED,
  isAboutMove,
  type PeeringApi,
  queueNameFor,
  queueNameOf,
  Refusal,
  type Resumption,
  registeredAfter,
  type SubscriptionHome,
  type SubscriptionName,
  type SubscriptionRequest,
  type SubscriptionTerms,
  stillInUse,
  termsOf,
} from "../../engine/index.ts";
import { proxyOutboxId } from "../protocol/outbox-id.ts";
import { ADOPT_CALL, FIND_CALL, UNSUBSCRIBE_CALL } from "../protocol/remote-calls.ts";
import type { RemoteQueueProxies } from "../remote-consume/remote-queue-proxies.ts";
import type { PeerRpc } from "../rpc/peer-rpc.ts";
import { type RpcMethod, TAKEOVER_TIMEOUT_MS } from "../rpc/rpc-method.ts";
import { FollowingSubscriber } from "./following-subscriber.ts";

const POLL_MS = 20;
const MAX_POLLS = 50;
const LONGEST_RETRY_MS = 250;
const THROUGH_TAKEOVER = { timeoutMs: TAKEOVER_TIMEOUT_MS, isRepeated: true };

/** The version of the subscription's slot, as the caller knows it. */
type Versioned<Details> = Details & { readonly version: number };

const FIND: RpcMethod<Versioned<{ queue: string }>, SubscriptionTerms | undefined> = {
  ...FIND_CALL,
  ...THROUGH_TAKEOVER,
};
const ADOPT: RpcMethod<Versioned<Resumption>, boolean> = { ...ADOPT_CALL, ...THROUGH_TAKEOVER };
const UNSUBSCRIBE: RpcMethod<Versioned<{ name: SubscriptionName }>, undefined> = {
  ...UNSUBSCRIBE_CALL,
  ...THROUGH_TAKEOVER,
};

type SubscriberOptions = Omit<ConsumerOptions, "selector">;

export interface SubscriptionHomesOptions {
  readonly peering: PeeringApi;
  readonly rpc: PeerRpc;
  readonly proxies: RemoteQueueProxies;
  /** Another engine may have a newer table. */
  onBehind(): void;
}

/**
 * Finds, joins and ends durable and shared subscriptions, wherever they are. One is made only after every engine of its
 * slot has said, at the same version of that slot, that it has none of the name. So none is ever made twice.
 */
export class SubscriptionHomes {
  readonly #options: SubscriptionHomesOptions;
  #isStopped = false;

  constructor(options: SubscriptionHomesOptions) {
    const { peering, rpc } = options;
    const { subscriptions, commits: journal } = peering;
    this.#options = options;
    rpc.answer(FIND, ({ queue, version }, answer) => this.#answerFind(queue, version, answer, MAX_POLLS));
    rpc.answer(ADOPT, ({ version, ...resumption }, answer) =>
      answer(this.#check(adoptedNameOf(resumption), version) ?? subscriptions.adopt(resumption)),
    );
    rpc.answer(UNSUBSCRIBE, ({ name, version }, answer) =>
      // The flow message that ends the subscriber's credit may be waiting for a commit.
      afterCommit(journal, (failure) => {
        const refusal =
          failure ?? this.#check(queueNameOf("durable", name), version) ?? subscriptions.unsubscribe(name);
        if (refusal) answer(refusal);
        else afterCommit(journal, answer);
      }),
    );
  }

  find(queueName: string, done: Answered<SubscriptionHome>): void {
    this.#untilSettled((answered) => this.#lookUp(queueName, answered), done);
  }

  adopt(resumption: Resumption, done: Answered<boolean>): void {
    const adoptEarlier = (answered: Answered<boolean>): void =>
      this.#lookUp(adoptedNameOf(resumption), (home) => {
        if (home instanceof Refusal || home.terms === undefined) answered(home instanceof Refusal && home);
        else this.#options.rpc.ask(home.engine, ADOPT, { ...resumption, version: home.version }, answered);
      });
    this.#untilSettled<boolean>(
      (answered) =>
        this.#lookUp(queueNameOf("durable", resumption.name), (own) => {
          if (own instanceof Refusal || own.terms !== undefined) answered(own instanceof Refusal && own);
          else adoptEarlier(answered);
        }),
      done,
    );
  }

  subscribe(
    request: SubscriptionRequest,
    home: SubscriptionHome,
    options: SubscriberOptions,
  ): ConsumerHandle | Refusal {
    const subscriber = new FollowingSubscriber({
      deliveryTarget: options.deliveryTarget,
      isDurable: request.durable,
      clock: this.#options.peering.clock,
      isStopped: () => this.#isStopped,
      find: (found) => this.find(queueNameFor(request) as string, found),
      open: (at, deliveryTarget) => this.#open(request, at, { ...options, deliveryTarget }),
    });
    return subscriber.attach(home) ?? subscriber;
  }

  unsubscribe(name: SubscriptionName, done: Answered<undefined>): void {
    const { proxies, rpc, peering } = this.#options;
    const queueName = queueNameOf("durable", name);
    const addressAt = (engine: string): string => `${queueName}@${engine}`;
    const end = (answered: Answered<undefined>): void => {
      const { engines } = peering.definitions.homes.slotOfSubscription(queueName);
      if (!engines.every((engine) => proxies.leave(addressAt(engine)))) {
        answered(stillInUse(name));
        return;
      }
      this.#lookUp(queueName, (home) => {
        if (home instanceof Refusal) return answered(home);
        const { engine, version } = home;
        const to = engine === peering.definitions.self ? engine : proxyOutboxId("demand", engine, addressAt(engine));
        rpc.ask(to, UNSUBSCRIBE, { name, version }, answered);
      });
    };
    this.#untilSettled(end, done);
  }

  stop(): void {
    this.#isStopped = true;
  }

  #open(
    given: SubscriptionRequest,
    { engine, version }: SubscriptionHome,
    options: SubscriberOptions,
  ): ConsumerHandle | Refusal {
    const { peering, proxies } = this.#options;
    const request = { ...given, slotVersion: version };
    if (engine !== peering.definitions.self)
      return proxies.subscribe(`${queueNameFor(request)}@${engine}`, request, options);
    const subscription = peering.subscriptions.open(request);
    if (subscription instanceof Refusal) return subscription;
    const handle = peering.subscriptions.consume(subscription, options);
    return registeredAfter(handle, (known) => peering.cluster.announce(known));
  }

  /** The engine that has it is the answer at once, so the others of its slot need not be in reach. */
  #lookUp(queue: string, done: Answered<SubscriptionHome>): void {
    const { peering, rpc } = this.#options;
    const { homes } = peering.definitions;
    const { engines, version } = homes.slotOfSubscription(queue);
    let awaited = engines.length;
    let failure: Refusal | undefined;
    if (homes.transferOfSubscription(queue)) done(HOME_UNSETTLED);
    else
      for (const engine of engines) {
        if (awaited <= 0) break;
        rpc.ask(engine, FIND, { queue, version }, (terms) => {
          if (--awaited < 0) return;
          if (terms instanceof Refusal) failure = terms;
          const isFound = terms !== undefined && !(terms instanceof Refusal);
          if (isFound || isAboutMove(failure)) awaited = 0;
          if (isFound) done({ engine, version, terms });
          else if (awaited === 0) done(failure ?? { engine: engines[0] as string, version, terms: undefined });
        });
      }
  }

  #untilSettled<Answer>(attempt: (answered: Answered<Answer>) => void, done: Answered<Answer>): void {
    const { peering, onBehind } = this.#options;
    const untilMs = peering.clock.now() + TAKEOVER_TIMEOUT_MS;
    const run = (retryMs: number): void =>
      attempt((answer) => {
        if (!isAboutMove(answer)) return done(answer);
        if (peering.clock.now() >= untilMs) return done(HOME_UNSETTLED);
        onBehind();
        peering.clock.after(retryMs, () =>
          this.#isStopped ? done(HOME_UNSETTLED) : run(Math.min(retryMs * 2, LONGEST_RETRY_MS)),
        );
      });
    run(POLL_MS);
  }

  #check(queueName: string, version: number): Refusal | undefined {
    const { homes } = this.#options.peering.definitions;
    if (version > homes.table.version) this.#options.onBehind();
    return homes.isSettled(queueName, version) ? undefined : HOME_UNSETTLED;
  }

  /**
   * A subscriber that has just left another engine may get here before its credit ends, so a taken subscription is
   * polled briefly.
   */
  #answerFind(
    queue: string,
    version: number,
    answer: Answered<SubscriptionTerms | undefined>,
    pollsLeft: number,
  ): void {
    const { subscriptions, clock } = this.#options.peering;
    const subscription = subscriptions.ofQueue(queue);
    const isTaken = subscription?.shared === false && subscription.queue.consumerCount > 0;
    if (isTaken && pollsLeft > 0) clock.after(POLL_MS, () => this.#answerFind(queue, version, answer, pollsLeft - 1));
    else answer(this.#check(queue, version) ?? (subscription && termsOf(subscription)));
  }
}

function adoptedNameOf({ name }: Resumption): string {
  return queueNameOf("durable", { ...name, isAdopted: true });
}

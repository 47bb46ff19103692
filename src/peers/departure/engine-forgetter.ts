import { quote } from "../../base/text.ts";
import { type Answered, afterCommit, type PeeringApi, Refusal } from "../../engine/index.ts";
import type { Outboxes } from "../outbox/outboxes.ts";
import { FORGET_CALL } from "../protocol/remote-calls.ts";
import type { RoutingTable } from "../routing/routing-table.ts";
import { BRIEF_TIMEOUT_MS, type RemoteCalls, type RpcMethod } from "../rpc/rpc-method.ts";
import type { GoneEngines } from "./gone-engines.ts";

/** One engine's answer about an engine outside the cluster. */
interface Knowledge {
  readonly engine: string;
  readonly isKnown: boolean;
  readonly isReachable: boolean;
  readonly isConfigured: boolean;
  /** Those that have yet to be dead-lettered. */
  readonly messages: number;
}

/** Without `forgets`, it only reports. */
const FORGET: RpcMethod<{ engine: string; forgets: boolean }, Knowledge> = {
  ...FORGET_CALL,
  timeoutMs: BRIEF_TIMEOUT_MS,
};

export interface Forgotten {
  /** The engines whose routes or queues name it, and so will wait for it again after a restart. */
  readonly configuredOn: readonly string[];
  /** Set if it has to be asked for again. */
  readonly waitingFor: string | undefined;
}

export interface EngineForgetterOptions {
  readonly peering: PeeringApi;
  readonly routingTable: RoutingTable;
  readonly outboxes: Outboxes;
  readonly gone: GoneEngines;
  readonly rpc: RemoteCalls;
  hasRoute(engine: string): boolean;
}

/** Has every engine of the cluster forget an engine outside it, which is gone for good. */
export class EngineForgetter {
  readonly #options: EngineForgetterOptions;

  constructor(options: EngineForgetterOptions) {
    this.#options = options;
    options.rpc.answer(FORGET, ({ engine, forgets }, answer) => this.#onCall(engine, forgets, answer));
  }

  async forget(engine: string): Promise<Forgotten | Refusal> {
    const { peering, rpc } = this.#options;
    const call = (forgets: boolean): Promise<Knowledge[]> =>
      new Promise((resolve) => rpc.callAll(FORGET, { engine, forgets }, resolve));
    const silentIn = (answers: readonly Knowledge[]): string | undefined =>
      peering.definitions.engines.find((member) => !answers.some((answer) => answer.engine === member));
    const before = await call(false);
    if (before.some(({ isReachable }) => isReachable))
      return new Refusal("in-use", `engine ${quote(engine)} is in reach, and only one that is gone can be forgotten`);
    if (silentIn(before) === undefined && !before.some(({ isKnown }) => isKnown)) {
      const known = [peering.definitions.self, ...this.#options.routingTable.knownEngines()].join(", ");
      return new Refusal("not-found", `there is no engine ${quote(engine)}; the known ones are ${known}`);
    }
    const answers = await call(true);
    const silent = silentIn(answers);
    const messages = answers.reduce((sum, answer) => sum + answer.messages, 0);
    const unfinished = messages > 0 ? `${messages} messages are still to be dead-lettered` : undefined;
    return {
      configuredOn: answers.flatMap((answer) => (answer.isConfigured ? answer.engine : [])),
      waitingFor: silent === undefined ? unfinished : `engine ${quote(silent)} does not answer`,
    };
  }

  #onCall(engine: string, forgets: boolean, answer: Answered<Knowledge>): void {
    const { peering, routingTable, outboxes, gone, hasRoute } = this.#options;
    const { definitions } = peering;
    const isReachable = routingTable.find(engine) !== undefined || definitions.engines.includes(engine);
    const isKnown =
      routingTable.knows(engine) || gone.has(engine) || [...outboxes.all()].some(({ id }) => id.home === engine);
    const isConfigured = hasRoute(engine) || [...definitions.declared.homes.values()].includes(engine);
    if (forgets && isKnown && !isReachable) gone.forget(engine);
    const knowledge = { engine: definitions.self, isKnown, isReachable, isConfigured };
    afterCommit(forgets ? peering.commits : undefined, (refusal) =>
      answer(refusal ?? { ...knowledge, messages: gone.leftFor(engine) }),
    );
  }
}

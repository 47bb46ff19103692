import type { Engine } from "../../engine/index.ts";
import { BRIEF_TIMEOUT_MS, type Peers, type RpcMethod } from "../../peers/index.ts";
import type { ClientMover } from "../balance/client-mover.ts";
import { REMOVAL_CALL } from "../remote-calls.ts";

/** What an engine that is being removed still has. */
export interface Remainder {
  readonly connections: number;
  readonly subscriptions: number;
  readonly messages: number;
  readonly waitingFor?: string | undefined;
}

export const REMAINDER: RpcMethod<undefined, Remainder> = { ...REMOVAL_CALL, timeoutMs: BRIEF_TIMEOUT_MS };

/** Tells any engine of the cluster what this one still has. */
export class RemainderReport {
  /** What holds its removal up, if that is more than its own work. */
  waitingFor: string | undefined;

  constructor({ peering }: Engine, peers: Peers, clientMover: ClientMover) {
    peers.rpc.answer(REMAINDER, (_, answer) =>
      answer({
        connections: clientMover.all.length,
        subscriptions: [...peering.subscriptions.all()].length,
        messages: peers.departure.messagesLeft,
        waitingFor: this.waitingFor,
      }),
    );
  }
}

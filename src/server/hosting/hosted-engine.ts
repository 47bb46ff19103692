import type { Hosting } from "../../admin/reports.ts";
import { Reports } from "../../admin/reports.ts";
import type { Connection } from "../../amqp/connection/connection.ts";
import { Condition } from "../../amqp/errors.ts";
import type { AmqpError } from "../../amqp/frames/outcomes.ts";
import { amqpError } from "../../amqp/frames/outcomes.ts";
import type { EnginePorts } from "../../engine/engine.ts";
import { Engine } from "../../engine/engine.ts";
import type { EngineSettings } from "../../engine/settings.ts";
import { Peers } from "../../peers/peers.ts";
import type { PeerLog, PeerSettings } from "../../peers/settings.ts";

export interface HostedEngineOptions {
  readonly settings: EngineSettings;
  readonly ports: EnginePorts;
  readonly peers: PeerSettings;
  readonly log: PeerLog;
  /** Set in a cluster. */
  readonly hosting?: Hosting | undefined;
}

const SHUTTING_DOWN = amqpError(Condition.connectionForced, "the broker is shutting down");
const CUT_OFF = amqpError(Condition.connectionForced, "this engine reaches neither NATS nor any other engine");

/** An engine in this process, with its peers and its clients' connections. */
export class HostedEngine {
  readonly engine: Engine;
  readonly peers: Peers;
  readonly reports: Reports;
  readonly #clients = new Set<Connection>();
  #objection: AmqpError | undefined;
  #onLastClientGone: (() => void) | undefined;
  /** Until it is ready for clients, those who wait for that. */
  #awaitingOpening: (() => void)[] | undefined = [];

  constructor({ settings, ports, peers, log, hosting }: HostedEngineOptions) {
    this.engine = new Engine(settings, ports);
    this.peers = new Peers(this.engine, peers, log);
    if (hosting) this.peers.tellWhereabouts({ url: hosting.url, takesClients: !hosting.isStandIn, isDraining: false });
    this.reports = new Reports(this.engine, this.peers, hosting);
  }

  /** Why it takes no client now, if it does not. Clients take the condition as a reason to try elsewhere. */
  get objection(): AmqpError | undefined {
    return this.#objection;
  }

  open(): void {
    const awaiting = this.#awaitingOpening ?? [];
    this.#awaitingOpening = undefined;
    for (const action of awaiting) action();
  }

  whenOpen(action: () => void): void {
    if (this.#awaitingOpening) this.#awaitingOpening.push(action);
    else action();
  }

  onClientCame(connection: Connection): void {
    this.#clients.add(connection);
  }

  onClientGone(connection: Connection): void {
    if (this.#clients.delete(connection) && this.#clients.size === 0) this.#onLastClientGone?.();
  }

  /** An engine that is cut off has most likely been taken over, and its clients are better served there. */
  setCutOff(isCutOff: boolean): void {
    if (this.#objection === SHUTTING_DOWN) return;
    if (isCutOff) this.#turnAway(CUT_OFF);
    else this.#objection = undefined;
  }

  /** `stopped` runs when its store may be closed. */
  stop(stopped: () => void): void {
    this.#onLastClientGone = (): void =>
      // What the last client left behind is sent on first.
      this.engine.parts.clock.atEndOfTurn(() => {
        this.peers.stop();
        this.engine.stop(stopped);
      });
    if (this.#clients.size === 0) this.#onLastClientGone();
    this.#turnAway(SHUTTING_DOWN);
    this.open();
  }

  #turnAway(objection: AmqpError): void {
    this.#objection = objection;
    for (const connection of this.#clients) connection.close(objection);
  }
}

import { Connection, type ConnectionHandler } from "../../amqp/connection/connection.ts";
import { ServerHandshake } from "../../amqp/connection/handshake.ts";
import type { Transport } from "../../amqp/connection/output.ts";
import { Condition } from "../../amqp/errors.ts";
import { type AmqpError, describeError } from "../../amqp/frames/outcomes.ts";
import type { Attach, Open } from "../../amqp/frames/performatives.ts";
import { ANONYMOUS_RELAY } from "../../amqp/frames/termini.ts";
import type { Receiver } from "../../amqp/link/receiver.ts";
import { Sender } from "../../amqp/link/sender.ts";
import type { Clock } from "../../base/clock.ts";
import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Log } from "../log.ts";
import { VERSION } from "../version.ts";
import { attachConsumer, attachProducer } from "./attach.ts";

export interface ServingOptions {
  readonly engine: Engine;
  readonly clock: Clock;
  readonly idleTimeoutMs: number;
  readonly log: Log;
}

/** The broker's end of one client's AMQP connection. */
export class ClientConnection implements ConnectionHandler {
  readonly connection: Connection;
  readonly #engine: Engine;
  readonly #log: Log;
  readonly #peer: string;
  readonly #handshake = new ServerHandshake();
  #client: Client = { user: undefined, clientId: "" };

  constructor(transport: Transport, peer: string, { engine, clock, idleTimeoutMs, log }: ServingOptions) {
    this.#engine = engine;
    this.#log = log;
    this.#peer = peer;
    this.connection = new Connection({ transport, clock, idleTimeoutMs, handshake: this.#handshake, handler: this });
  }

  onOpen({ containerId }: Open): void {
    this.#client = { user: this.#handshake.user, clientId: containerId };
    this.connection.open({
      containerId: this.#engine.settings.name,
      offeredCapabilities: [ANONYMOUS_RELAY],
      properties: new Map([
        ["product", "homeward"],
        ["version", VERSION],
      ]),
    });
    this.#log.debug(this.#context, "connection opened");
  }

  onLink(link: Sender | Receiver, remote: Attach): void {
    const caller = { engine: this.#engine, client: this.#client };
    const error = link instanceof Sender ? attachConsumer(caller, link, remote) : attachProducer(caller, link, remote);
    if (error === undefined) return;
    link.refuse(error);
    this.#log.info({ ...this.#context, reason: describeError(error) }, "link refused");
  }

  onClose(error: AmqpError | undefined): void {
    const isRoutine = error?.condition === Condition.connectionLost || error?.condition === Condition.connectionForced;
    const details = { ...this.#context, condition: error?.condition, reason: error?.description };
    if (error === undefined || isRoutine) this.#log.debug(details, "connection closed");
    else this.#log.warn(details, "connection failed");
  }

  onBug(err: unknown): void {
    this.#log.error({ ...this.#context, err }, "internal error");
  }

  get #context(): object {
    return { peer: this.#peer, clientId: this.#client.clientId || undefined, user: this.#client.user };
  }
}

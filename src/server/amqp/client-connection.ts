import assert from "node:assert";
import { type AmqpValue, symbol, textOf } from "../../amqp/codec/values.ts";
import { Connection, type ConnectionHandler } from "../../amqp/connection/connection.ts";
import { ServerHandshake } from "../../amqp/connection/handshake.ts";
import type { Transport } from "../../amqp/connection/output.ts";
import { Condition } from "../../amqp/errors.ts";
import { Capability, Property } from "../../amqp/frames/capabilities.ts";
import { type AmqpError, amqpError, describeError } from "../../amqp/frames/outcomes.ts";
import type { Attach, Open } from "../../amqp/frames/performatives.ts";
import type { Receiver } from "../../amqp/link/receiver.ts";
import { Sender } from "../../amqp/link/sender.ts";
import type { Clock } from "../../base/clock.ts";
import type { ClientIdClaim } from "../../engine/client-ids.ts";
import type { Engine } from "../../engine/engine.ts";
import { quote } from "../../engine/refusal.ts";
import { isGreeting } from "../../peers/links/greeting.ts";
import type { Neighbour } from "../../peers/links/neighbour.ts";
import type { Authenticator } from "../auth/authenticator.ts";
import { HostedEngine } from "../hosting/hosted-engine.ts";
import type { Premises } from "../hosting/premises.ts";
import type { Log } from "../log.ts";
import { VERSION } from "../version.ts";
import { admitPeer } from "./admit-peer.ts";
import { attachReceiver } from "./attach-receiver.ts";
import { attachSender } from "./attach-sender.ts";
import type { Caller } from "./caller.ts";
import { chooseEngine } from "./choose-engine.ts";
import { Transactions } from "./transactions.ts";

export interface ServingOptions {
  readonly premises: Premises;
  /** The engine that serves whoever asks for no other. */
  readonly own: string;
  readonly clock: Clock;
  readonly idleTimeoutMs: number;
  /** Undefined on a broker without users. */
  readonly authenticator?: Authenticator | undefined;
  readonly log: Log;
}

const OFFERED = [
  Capability.anonymousRelay,
  Capability.delayedDelivery,
  Capability.sharedSubscriptions,
  Capability.soleConnection,
];

const ROUTINE_ENDS: readonly unknown[] = [
  undefined,
  Condition.connectionLost,
  Condition.connectionForced,
  Condition.redirect,
];

/** The broker's end of one incoming AMQP connection. If that turns out to be another engine's, it is handed on. */
export class ClientConnection implements ConnectionHandler {
  readonly connection: Connection;
  readonly #options: ServingOptions;
  readonly #host: string;
  readonly #handshake: ServerHandshake;
  #claimed: { readonly hosted: HostedEngine; readonly claim: ClientIdClaim } | undefined;
  #caller: Caller | undefined;
  #neighbour: Neighbour | undefined;

  /** `host` is where the client connects from. */
  constructor(transport: Transport, host: string, options: ServingOptions) {
    const { clock, idleTimeoutMs, authenticator } = options;
    this.#options = options;
    this.#host = host;
    this.#handshake = new ServerHandshake(
      authenticator && ((credentials) => authenticator.authenticate(credentials, host)),
    );
    this.connection = new Connection({ transport, clock, idleTimeoutMs, handshake: this.#handshake, handler: this });
  }

  onOpen(open: Open): void {
    if (!isGreeting(open)) {
      this.#admitClient(open);
      return;
    }
    const admitted = admitPeer(this.connection, open, this.#handshake.user, this.#options);
    if ("condition" in admitted) this.#refuse(admitted);
    else this.#neighbour = admitted;
  }

  onLink(link: Sender | Receiver, remote: Attach): void {
    if (this.#neighbour) {
      this.#neighbour.onLink(link, remote);
      return;
    }
    assert(this.#caller, "a link came on a connection that was refused");
    const refuse = (error: AmqpError | undefined): void => {
      if (error === undefined) return;
      link.refuse(error);
      this.#options.log.info({ ...this.#context, reason: describeError(error) }, "link refused");
    };
    if (link instanceof Sender) attachReceiver(this.#caller, link, remote, refuse);
    else refuse(attachSender(this.#caller, link, remote));
  }

  onClose(error: AmqpError | undefined): void {
    const { log } = this.#options;
    if (this.#neighbour) {
      this.#neighbour.onClose(error);
      return;
    }
    this.#claimed?.hosted.engine.clientIds.release(this.#claimed.claim);
    this.#claimed?.hosted.onClientGone(this.connection);
    const isRoutine = ROUTINE_ENDS.includes(error?.condition);
    const details = { ...this.#context, condition: error?.condition, reason: error?.description };
    if (isRoutine) log.debug(details, "connection closed");
    else log.warn(details, "connection failed");
  }

  onBug(err: unknown): void {
    this.#options.log.error({ ...this.#context, err }, "internal error");
  }

  #admitClient(open: Open): void {
    const hosted = chooseEngine(open.hostname, this.#options.own, this.#options.premises);
    if (!(hosted instanceof HostedEngine)) {
      this.#refuse(hosted);
      return;
    }
    this.connection.pauseFor((resume) => hosted.whenOpen(() => resume(() => this.#claimClientId(hosted, open))));
  }

  /** The claim is made here before the other engines are asked, so of two at once at most one stands. */
  #claimClientId(hosted: HostedEngine, { containerId: clientId, desiredCapabilities, properties }: Open): void {
    const { engine, objection } = hosted;
    const instance = textOf(properties?.get(Property.instance));
    const claim: ClientIdClaim = {
      clientId,
      sole: desiredCapabilities?.includes(Capability.soleConnection) ?? false,
      instance: instance && JSON.stringify([this.#handshake.user, instance]),
      evict: () => this.connection.abandon(amqpError(Condition.connectionForced, "the client has connected anew")),
    };
    if (objection !== undefined || !engine.clientIds.claim(claim)) {
      this.#refuse(objection ?? clientIdInUse(clientId));
      return;
    }
    this.#claimed = { hosted, claim };
    hosted.onClientCame(this.connection);
    this.connection.pauseFor((resume) =>
      engine.parts.directory.fellows.contest(claim, (isTaken) =>
        resume(() => (isTaken ? this.#refuse(clientIdInUse(clientId)) : this.#welcome(engine, clientId))),
      ),
    );
  }

  #welcome(engine: Engine, clientId: string): void {
    const { clock, authenticator, log } = this.#options;
    const { user } = this.#handshake;
    const visit = engine.visit({ user, clientId, permissions: authenticator?.permissionsOf(user ?? "") });
    const { maxMessageBytes } = engine.settings;
    this.#caller = { visit, transactions: new Transactions(visit), clock, maxMessageBytes };
    this.#open(["product", "homeward"], ["version", VERSION]);
    log.debug(this.#context, "connection opened");
  }

  #refuse(error: AmqpError): void {
    this.#claimed?.hosted.engine.clientIds.release(this.#claimed.claim);
    this.#open([Property.establishmentFailed, true]);
    this.connection.close(error);
  }

  #open(...properties: [string, AmqpValue][]): void {
    const containerId = this.#claimed?.hosted.engine.settings.name ?? this.#options.own;
    this.connection.open({ containerId, offeredCapabilities: OFFERED, properties: new Map(properties) });
  }

  get #context(): object {
    return { peer: this.#host, clientId: this.#claimed?.claim.clientId, user: this.#handshake.user };
  }
}

function clientIdInUse(clientId: string): AmqpError {
  const error = amqpError(Condition.invalidField, `client id ${quote(clientId)} is in use by another connection`);
  return { ...error, info: new Map([["invalid-field", symbol("container-id")]]) };
}

import type { Connection } from "../../amqp/connection/connection.ts";
import { Condition } from "../../amqp/errors.ts";
import { type AmqpError, amqpError, describeError } from "../../amqp/frames/outcomes.ts";
import type { Attach, Open } from "../../amqp/frames/performatives.ts";
import type { Receiver } from "../../amqp/link/receiver.ts";
import type { Clock } from "../../base/clock.ts";
import type { Permissions } from "../../engine/access/permissions.ts";
import type { Advert, Atlas, Identity } from "../atlas.ts";
import type { PeerLog, PeerSettings } from "../settings.ts";
import { Dialler } from "./dialler.ts";
import { greetingOf, readGreeting } from "./greeting.ts";
import { Neighbour, type NeighbourListener } from "./neighbour.ts";
import { Neighbours, SUPERSEDED } from "./neighbours.ts";

export interface RoutesOptions {
  readonly atlas: Atlas;
  readonly settings: PeerSettings;
  readonly clock: Clock;
  readonly log: PeerLog;
  /** This engine's table, as it is sent. */
  table(): string;
  onChange(): void;
  onLane(neighbour: Neighbour, link: Receiver, remote: Attach): void;
}

export interface RouteState {
  readonly up: boolean;
  readonly sinceMs: number;
  /** Why it is down. */
  readonly problem: string | undefined;
}

/** Makes and takes the connections to other engines, and keeps the atlas up to date with them. */
export class Routes implements NeighbourListener {
  readonly neighbours: Neighbours;
  /** Each configured route, and each engine that has dialled this one. */
  readonly states = new Map<string, RouteState>();
  readonly #options: RoutesOptions;
  readonly #diallers = new Map<string, Dialler>();
  #stopped = false;

  constructor(options: RoutesOptions) {
    const { atlas, settings, clock, log } = options;
    this.#options = options;
    this.neighbours = new Neighbours(atlas);
    for (const [name, { dialling }] of settings.routes) {
      atlas.expect(name);
      this.states.set(name, {
        up: false,
        sinceMs: clock.now(),
        problem: dialling ? "connecting" : "waiting to be dialled",
      });
      if (dialling === undefined) continue;
      const dialler = new Dialler({
        self: atlas.self,
        name,
        dialling,
        idleTimeoutMs: settings.idleTimeoutMs,
        clock,
        isLinked: () => this.neighbours.get(name) !== undefined,
        onConnected: (connection, who) => this.#meet(connection, who, atlas.self.name, settings.permissionsOf(name)),
        onFailed: (error) => this.#noteDown(name, error),
        onBug: (err) => log.error({ route: name, err }, "internal error"),
      });
      this.#diallers.set(name, dialler);
    }
  }

  start(): void {
    for (const dialler of this.#diallers.values()) dialler.wake();
  }

  /** Answers an engine that has dialled this one, or says why not. */
  accept(connection: Connection, open: Open, permissions: Permissions | undefined): Neighbour | AmqpError {
    const { self } = this.#options.atlas;
    const who = this.#stopped ? SHUTTING_DOWN : readGreeting(open, self);
    if ("condition" in who) return who;
    connection.open(greetingOf(self));
    return this.#meet(connection, who, who.name, permissions);
  }

  advertise(): void {
    const table = this.#options.table();
    for (const neighbour of this.neighbours.connected()) neighbour.advertise(table);
  }

  stop(): void {
    this.#stopped = true;
    for (const dialler of this.#diallers.values()) dialler.stop();
    for (const neighbour of this.neighbours.connected()) neighbour.drop(SHUTTING_DOWN);
  }

  onTable(neighbour: Neighbour, table: readonly Advert[]): void {
    const { clock, log, onChange } = this.#options;
    const { name } = neighbour.who;
    const objection = this.neighbours.hear(neighbour, table);
    if (objection !== undefined) {
      neighbour.drop(objection);
      return;
    }
    if (this.states.get(name)?.up !== true) {
      this.states.set(name, { up: true, sinceMs: clock.now(), problem: undefined });
      log.info({ route: name }, "route up");
    }
    onChange();
  }

  onLane(neighbour: Neighbour, link: Receiver, remote: Attach): void {
    this.#options.onLane(neighbour, link, remote);
  }

  onGone(neighbour: Neighbour, error: AmqpError | undefined): void {
    const { name } = neighbour.who;
    if (this.neighbours.remove(neighbour)) this.#options.onChange();
    this.#noteDown(name, error);
    this.#diallers.get(name)?.wake();
  }

  #meet(connection: Connection, who: Identity, dialler: string, permissions: Permissions | undefined): Neighbour {
    const neighbour = new Neighbour({ connection, who, dialler, permissions, listener: this });
    this.neighbours.add(neighbour);
    neighbour.advertise(this.#options.table());
    return neighbour;
  }

  /** A route that stays down for one reason is logged once. */
  #noteDown(name: string, error: AmqpError | undefined): void {
    const { clock, log } = this.#options;
    const before = this.states.get(name);
    const problem = error === undefined ? "the other engine closed the connection" : describeError(error);
    if (this.#stopped || problem === before?.problem) return;
    if (this.neighbours.get(name) === undefined) {
      if (before) this.states.set(name, { up: false, sinceMs: before.up ? clock.now() : before.sinceMs, problem });
      log.warn({ route: name, reason: problem }, "route down");
    } else if (error?.condition !== SUPERSEDED.condition) {
      log.warn({ route: name, reason: problem }, "a second connection failed");
    }
  }
}

const SHUTTING_DOWN = amqpError(Condition.connectionForced, "the engine is shutting down");

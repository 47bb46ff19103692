import type { Connection } from "../../src/amqp/connection/connection.ts";
import type { Transport } from "../../src/amqp/connection/output.ts";
import { Condition } from "../../src/amqp/errors.ts";
import { amqpError } from "../../src/amqp/frames/outcomes.ts";
import { AmqpClient } from "../../src/client/client.ts";
import type { ConnectOptions, HomewardError } from "../../src/client/index.ts";
import { Engine } from "../../src/engine/engine.ts";
import { Peers } from "../../src/peers/peers.ts";
import { ClientConnection } from "../../src/server/amqp/client-connection.ts";
import { Authenticator } from "../../src/server/auth/authenticator.ts";
import { type BrokerOptions, type Config, resolveConfig } from "../../src/server/config/index.ts";
import { VirtualClock } from "./virtual-clock.ts";
import { WatchedStore } from "./watched-store.ts";

export type DialRoute = (host: string, connect: (transport: Transport) => Connection) => Connection;

let brokersStarted = 0;

/** A socket between two connections, which a test can stall or cut. */
export class Pipe {
  /** While stalled, bytes vanish and both ends stay open. */
  stalled = false;
  readonly ends: Connection[] = [];
  readonly #clock: VirtualClock;
  #cut = false;

  constructor(clock: VirtualClock) {
    this.#clock = clock;
  }

  transportTo(end: number): Transport {
    const later = (action: () => void) => this.#clock.atEndOfTurn(() => this.stalled || this.#cut || action());
    return {
      write: (bytes) => {
        later(() => this.ends[end].receive(bytes));
        return true;
      },
      end: () => later(() => this.cut()),
    };
  }

  cut() {
    this.#cut = true;
    for (const end of this.ends) end.onTransportClosed("the pipe was cut");
  }
}

/** One life of the broker's process. Once it is killed, its timers never fire, and no bytes come or go. */
class Life {
  readonly connections = new Map<Transport, Connection>();
  readonly clock;
  #alive = true;

  constructor(clock: VirtualClock) {
    this.clock = {
      now: () => clock.now(),
      after: (delayMs: number, action: () => void) => clock.after(delayMs, () => this.#alive && action()),
      atEndOfTurn: (action: () => void) => clock.atEndOfTurn(() => this.#alive && action()),
    };
  }

  accept(transport: Transport, connect: (transport: Transport) => Connection) {
    const connection = connect({
      write: (bytes) => !this.#alive || transport.write(bytes),
      end: () => this.connections.delete(transport) && transport.end(),
    });
    this.connections.set(transport, connection);
    return connection;
  }

  kill() {
    this.#alive = false;
    for (const [transport, connection] of this.connections) {
      // Or the dead engine would act on them, and read a store that its successor has changed.
      Object.assign(connection, { receive() {}, onTransportClosed() {} });
      transport.end();
    }
    this.connections.clear();
  }
}

/** The real engine, AMQP server and client, on virtual time and without sockets. */
export class VirtualBroker {
  readonly clock: VirtualClock;
  readonly store: WatchedStore;
  readonly pipes: Pipe[] = [];
  /** What clients reported through `onError`. */
  readonly errors: HomewardError[] = [];
  readonly config: Config;
  /** What the engine logged about its routes. */
  readonly routeLog: { message: string; route?: string; reason?: string }[] = [];
  engine: Engine;
  peers: Peers;
  /** While false, connections are refused. */
  reachable = true;
  alive = true;
  readonly #authenticator: Authenticator | undefined;
  readonly #dialRoute: DialRoute | undefined;
  #nonces = 0;
  #life: Life;

  /** Brokers that are joined by routes share a clock, and are given a way to reach each other. */
  constructor(options: BrokerOptions = {}, clock = new VirtualClock(), dialRoute?: DialRoute) {
    this.clock = clock;
    this.store = new WatchedStore(clock);
    this.#life = new Life(clock);
    this.#dialRoute = dialRoute;
    this.config = resolveConfig(options);
    const { users } = this.config;
    this.#authenticator = users.size > 0 ? new Authenticator(users, this.clock) : undefined;
    this.#start();
  }

  /** The broker's end of a new connection. A bug in the broker fails the test. */
  serve(transport: Transport) {
    const ignore = () => {};
    const error = ({ err }) => {
      throw err;
    };
    const log = { debug: ignore, info: ignore, warn: ignore, error };
    const { idleTimeoutMs } = this.config;
    const serving = {
      engine: this.engine,
      peers: this.peers,
      clock: this.#life.clock,
      idleTimeoutMs,
      authenticator: this.#authenticator,
      log,
    };
    return this.#life.accept(transport, (mortal) => new ClientConnection(mortal, "test", serving).connection);
  }

  connect(options: ConnectOptions = {}) {
    const { clock } = this;
    const dial = (_, connect: (transport: Transport) => Connection) => {
      const pipe = new Pipe(clock);
      pipe.ends.push(connect(pipe.transportTo(1)), this.serve(pipe.transportTo(0)));
      this.pipes.push(pipe);
      if (!this.reachable || !this.alive) clock.atEndOfTurn(() => pipe.cut());
      return pipe.ends[0];
    };
    const onError = (error: HomewardError) => this.errors.push(error);
    return clock.until(AmqpClient.open("amqp://virtual", { onError, ...options }, { clock, dial }));
  }

  queue(name: string) {
    return this.engine.summarizeQueues().find((queue) => queue.name === name);
  }

  /** Shuts down as on SIGTERM, and starts again on the same store. */
  restart({ downForMs = 0 } = {}) {
    this.shutDown();
    this.clock.run();
    if (this.alive) throw new Error("the engine did not stop");
    this.clock.run(downForMs);
    this.revive();
  }

  /** The first half of `restart`. It takes as long as the store does. */
  shutDown(stopped = () => {}) {
    const { reachable } = this;
    const connections = [...this.#life.connections.values()];
    const shuttingDown = amqpError(Condition.connectionForced, "the broker is shutting down");
    this.reachable = false;
    for (const connection of connections) connection.close(shuttingDown);
    this.clock.after(0, () => {
      for (const connection of connections) connection.onTransportClosed("the peer did not answer");
      this.peers.stop();
      this.engine.stop(() => {
        this.kill();
        this.reachable = reachable;
        stopped();
      });
    });
  }

  /** Dies as on `kill -9`, losing any commit that the store is holding, and starts again on the same store. */
  crash({ downForMs = 0 } = {}) {
    this.kill();
    this.clock.run(downForMs);
    this.revive();
  }

  /** The first half of `crash`. */
  kill() {
    this.alive = false;
    this.#life.kill();
    this.store.powerOff();
  }

  revive() {
    this.alive = true;
    this.#life = new Life(this.clock);
    this.#start();
  }

  #start() {
    const life = this.#life;
    const { routes, maxHops, outbox, idleTimeoutMs } = this.config;
    const prefix = this.#dialRoute ? (++brokersStarted).toString(16) : "";
    this.engine = new Engine(this.config.engine, {
      clock: life.clock,
      store: this.config.dataFolder === undefined ? undefined : this.store,
      nonce: () => prefix.padStart(8, "0") + (++this.#nonces).toString(16).padStart(24, "0"),
      onStoreFailure: () => {},
    });
    const diallingOf = ({ url, credentials, host }) => ({
      url,
      credentials,
      dial: (connect) => this.#dialRoute(host, (transport) => life.accept(transport, connect)),
    });
    const dialled = Array.from(routes, ([name, { endpoint, selectors }]) => [
      name,
      { dialling: endpoint && diallingOf(endpoint), selectors },
    ]);
    const note = (details, message) => this.routeLog.push({ message, ...details });
    const error = ({ err }) => {
      throw err;
    };
    const settings = {
      routes: new Map(dialled),
      maxHops,
      outbox,
      idleTimeoutMs,
      hasUsers: this.config.users.size > 0,
      permissionsOf: () => undefined,
    };
    this.peers = new Peers(this.engine, settings, { info: note, warn: note, error });
    this.peers.start();
  }
}

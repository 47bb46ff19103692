import type { Connection } from "../../src/amqp/connection/connection.ts";
import type { Transport } from "../../src/amqp/connection/output.ts";
import { AmqpClient } from "../../src/client/client.ts";
import type { ConnectOptions, HomewardError } from "../../src/client/index.ts";
import { Engine } from "../../src/engine/engine.ts";
import { ClientConnection } from "../../src/server/amqp/client-connection.ts";
import { type BrokerOptions, type Config, resolveConfig } from "../../src/server/config/index.ts";
import { MemoryStore } from "./memory-store.ts";
import { VirtualClock } from "./virtual-clock.ts";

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

/** The real engine, AMQP server and client, on virtual time and without sockets. */
export class VirtualBroker {
  readonly clock = new VirtualClock();
  readonly store = new MemoryStore(this.clock);
  readonly pipes: Pipe[] = [];
  /** What clients reported through `onError`. */
  readonly errors: HomewardError[] = [];
  readonly config: Config;
  engine: Engine;
  /** While false, connections are refused. */
  reachable = true;
  #nonces = 0;

  constructor(options: BrokerOptions = {}) {
    this.config = resolveConfig(options);
    this.engine = this.#startEngine();
  }

  /** The broker's end of a new connection. A bug in the broker fails the test. */
  serve(transport: Transport) {
    const { engine, clock } = this;
    const ignore = () => {};
    const error = ({ err }) => {
      throw err;
    };
    const log = { debug: ignore, info: ignore, warn: ignore, error };
    return new ClientConnection(transport, "test", { engine, clock, idleTimeoutMs: this.config.idleTimeoutMs, log })
      .connection;
  }

  connect(options: ConnectOptions = {}) {
    const { clock } = this;
    const dial = (_, connect: (transport: Transport) => Connection) => {
      const pipe = new Pipe(clock);
      pipe.ends.push(connect(pipe.transportTo(1)), this.serve(pipe.transportTo(0)));
      this.pipes.push(pipe);
      if (!this.reachable) clock.atEndOfTurn(() => pipe.cut());
      return pipe.ends[0];
    };
    const onError = (error: HomewardError) => this.errors.push(error);
    return clock.until(AmqpClient.open("amqp://virtual", { onError, ...options }, { clock, dial }));
  }

  queue(name: string) {
    return this.engine.summarizeQueues().find((queue) => queue.name === name);
  }

  #startEngine() {
    return new Engine(this.config.engine, {
      clock: this.clock,
      store: this.config.dataFolder === undefined ? undefined : this.store,
      nonce: () => (++this.#nonces).toString(16).padStart(32, "0"),
      onStoreFailure: () => {},
    });
  }
}

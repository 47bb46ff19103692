import type { Connection } from "../../src/amqp/connection/connection.ts";
import type { Transport } from "../../src/amqp/connection/frame-output.ts";
import type { MachineClock } from "./machine-clock.ts";

/** One life of the broker's process. Once it is killed, its timers never fire, and no bytes come or go. */
export class Life {
  readonly connections = new Map<Transport, Connection>();
  readonly clock;
  #alive = true;

  constructor(machine: MachineClock) {
    this.clock = machine.forProcess(() => this.#alive);
  }

  accept(transport: Transport, connect: (transport: Transport) => Connection) {
    const connection = connect({
      write: (bytes, moreFollows) => !this.#alive || transport.write(bytes, moreFollows),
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

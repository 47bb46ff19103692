import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import type { Connection } from "../../amqp/connection/connection.ts";
import { Condition } from "../../amqp/errors.ts";
import { amqpError } from "../../amqp/frames/outcomes.ts";
import { drive } from "../../io/stream-driver.ts";
import { ClientConnection, type ServingOptions } from "./client-connection.ts";

/** Accepts sockets, and serves an engine on each. */
export class AmqpListener implements AsyncDisposable {
  readonly server: Server;
  readonly #connections = new Map<Socket, Connection>();

  constructor(options: ServingOptions) {
    this.server = createServer({ noDelay: true }, (socket) => {
      const peer = `${socket.remoteAddress}:${socket.remotePort}`;
      const connection = drive(socket, (transport) => new ClientConnection(transport, peer, options).connection);
      this.#connections.set(socket, connection);
      socket.once("close", () => this.#connections.delete(socket));
    });
    this.server.once("listening", () => {
      this.server.on("error", (err) => options.log.error({ err }, "a connection could not be accepted"));
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const closed = [once(this.server.close(), "close")];
    for (const [socket, connection] of this.#connections) {
      closed.push(new Promise((resolve) => socket.once("close", () => resolve([]))));
      // Clients take this condition as a reason to reconnect.
      connection.close(amqpError(Condition.connectionForced, "the broker is shutting down"));
    }
    await Promise.all(closed);
  }
}

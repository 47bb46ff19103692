import { createServer, type Server, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { createServer as createTlsServer, type SecureContextOptions } from "node:tls";
import type { Connection } from "../../amqp/connection/connection.ts";
import type { Transport } from "../../amqp/connection/output.ts";
import { Condition } from "../../amqp/errors.ts";
import { amqpError } from "../../amqp/frames/outcomes.ts";
import { drive } from "../../io/stream-driver.ts";
import { ClientConnection, type ServingOptions } from "../amqp/client-connection.ts";

/** Serves streams, whichever port they came by. They get one engine, unless they ask for another. */
export class AmqpService {
  readonly #options: ServingOptions;
  readonly #connections = new Map<Duplex, Connection>();
  #closing = false;

  constructor(options: ServingOptions) {
    this.#options = options;
  }

  /** A server, not yet listening, whose sockets are served here. */
  createServer(tls: SecureContextOptions | undefined): Server {
    const serve = (socket: Socket): void => void this.serve(socket, socket.remoteAddress);
    if (tls === undefined) return createServer({ noDelay: true }, serve);
    return createTlsServer({ ...tls, noDelay: true }, serve).on("tlsClientError", ({ message }, socket) => {
      this.#options.log.debug({ peer: socket.remoteAddress, reason: message.trim() }, "TLS handshake failed");
      socket.destroy();
    });
  }

  serve(stream: Duplex, host = "unknown"): Connection {
    const connection = drive(stream, (transport) => this.accept(transport, host));
    this.#connections.set(stream, connection);
    stream.once("close", () => this.#connections.delete(stream));
    if (this.#closing) connection.close();
    return connection;
  }

  accept(transport: Transport, host: string): Connection {
    return new ClientConnection(transport, host, this.#options).connection;
  }

  async close(): Promise<void> {
    this.#closing = true;
    const closed = Array.from(this.#connections, ([stream, connection]) => {
      // Clients take this condition as a reason to reconnect.
      connection.close(amqpError(Condition.connectionForced, "the broker is shutting down"));
      return new Promise((resolve) => stream.once("close", resolve));
    });
    await Promise.all(closed);
  }
}

import type { IncomingMessage, Server } from "node:http";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import type { Doorman } from "../../admin/doorman.ts";
import type { Connection } from "../../amqp/connection/connection.ts";
import { WEBSOCKET_OPTIONS, webSocketStream } from "../../io/websocket-stream.ts";
import type { AmqpService } from "./amqp-service.ts";

/** The standard's name, then those that older clients use. */
const SUBPROTOCOLS = ["amqp", "AMQPWSB10", "binary"];

/** AMQP over WebSocket, at any path of the HTTP port. The client logs in through SASL, as on any other port. */
export function serveWebSockets(server: Server, doorman: Doorman, service: AmqpService): void {
  const upgrader = new WebSocketServer({
    ...WEBSOCKET_OPTIONS,
    noServer: true,
    clientTracking: false,
    handleProtocols: (offered) => SUBPROTOCOLS.find((name) => offered.has(name)) ?? false,
    verifyClient: ({ req }, decide) => {
      const objection = doorman.objectionTo(req.headers);
      decide(objection === undefined, 403, objection, { "Content-Type": "text/plain" });
    },
  });
  server.on("upgrade", (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    upgrader.handleUpgrade(request, socket, head, (webSocket) => {
      const stream = webSocketStream(webSocket, () => connection.peerMaxFrameBytes);
      const connection: Connection = service.serve(stream, request.socket.remoteAddress);
    });
  });
}

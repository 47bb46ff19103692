import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import rhea from "rhea";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { echo, failureOf } from "../support/clients.ts";
import { ALICE, TLS_FILES, TRUSTING, USERS } from "../support/security.ts";
import { clientOf, portOf, socketBroker, take } from "../support/socket-broker.ts";

const wsUrlOf = ({ httpUrl }) => httpUrl.replace("http", "ws");

function knock(broker, headers) {
  const socket = new WebSocket(wsUrlOf(broker), "amqp", { headers });
  onTestFinished(() => socket.terminate());
  return once(socket, "open").then(
    () => socket.protocol,
    ({ message }) => message,
  );
}

/** A socket that says its piece, and then neither speaks nor closes. */
async function lingering(url, text) {
  const socket = connect({ host: "127.0.0.1", port: portOf(url), allowHalfOpen: true }).on("error", () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, "connect");
  socket.write(text);
  return socket;
}

test.each([
  ["ws", undefined, undefined],
  ["wss", TLS_FILES, TRUSTING],
])("twelve megabytes make the round trip over %s", async (_, files, tls) => {
  const broker = await socketBroker({ tls: files });
  const client = await clientOf(`${wsUrlOf(broker)}/any/path`, { tls });
  await client.respond("quotes", echo);
  const bytes = randomBytes(12 * 1024 ** 2);
  expect(bytes.equals((await client.request("quotes", bytes)).body)).toBe(true);
});

test("rhea logs in and sends over WebSocket", async () => {
  const broker = await socketBroker({ users: USERS });
  const container = rhea.create_container();
  const connection = container.connect({
    connection_details: container.websocket_connect(WebSocket)(wsUrlOf(broker), ["binary", "AMQPWSB10"], {}),
    username: "bob",
    password: "bob's secret",
    reconnect: false,
  });
  connection.on("disconnected", () => {});
  onTestFinished(() => connection.close());
  const sender = connection.open_sender("orders");
  await once(sender, "sendable");
  sender.send({ body: "tea" });
  expect(await take(await broker.connect(ALICE), "orders")).toMatchObject([{ body: "tea" }]);
});

test("a WebSocket is no way around the login", async () => {
  const broker = await socketBroker({ users: USERS, logLevel: "silent" });
  expect((await failureOf(clientOf(wsUrlOf(broker)))).code).toBe("unauthorized");
});

test.each([
  [{}, "amqp"],
  [{ host: "mq.example.com" }, "amqp"],
  [{ origin: "https://app.example.com" }, "amqp"],
  [{ host: "localhost:8161", origin: "http://localhost:8161" }, "amqp"],
  [{ host: "localhost:8161", origin: "http://localhost:3000" }, "403"],
  [{ host: "rebound.example.com", origin: "http://rebound.example.com" }, "403"],
  [{ origin: "http://app.example.com" }, "403"],
  [{ origin: "null" }, "403"],
])("a handshake with %j gets %s", async (headers, answer) => {
  const broker = await socketBroker({ allowedHosts: ["mq.example.com"], allowedOrigins: ["https://app.example.com/"] });
  expect(await knock(broker, headers)).toContain(answer);
});

test("a plain request that offers HTTP/2, as Java's do, is answered, and so is the next", async () => {
  const { httpUrl } = await socketBroker();
  const request = "GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n";
  const socket = await lingering(httpUrl, request);
  expect(String(await once(socket, "data"))).toMatch(/^HTTP\/1.1 200/);
  socket.write(request.replace("localhost", "example.com"));
  expect(String(await once(socket, "data"))).toMatch(/^HTTP\/1.1 403/);
});

test("a shutdown tells WebSocket clients why, and waits for no half-open socket", async () => {
  const broker = await socketBroker({ tls: { ...TLS_FILES, plainPort: 0 } });
  const errors = [];
  await clientOf(wsUrlOf(broker), { tls: TRUSTING, onError: (error) => errors.push(error.message) });
  const deaf = new WebSocket(wsUrlOf(broker), "amqp", TRUSTING).on("error", () => {});
  onTestFinished(() => deaf.terminate());
  await once(deaf, "open");
  deaf.pause();
  await Promise.all([
    lingering(broker.url, "\x16\x03"),
    lingering(broker.httpUrl, ""),
    lingering(broker.plainUrl, "AM"),
  ]);
  await broker.close();
  expect(errors).toEqual([expect.stringContaining("the broker is shutting down")]);
});

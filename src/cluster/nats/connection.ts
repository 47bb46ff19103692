import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import {
  AuthorizationError,
  type ConnectionOptions,
  connect,
  type NatsConnection,
  type ServerInfo,
} from "@nats-io/transport-node";
import { isLoopbackAddress } from "../../base/loopback-address.ts";
import { ClusterError } from "../cluster-error.ts";
import { labelOf, listOf, parseAddresses } from "./addresses.ts";
import type { NatsOptions } from "./options.ts";
import { loginOptions, tlsOptions } from "./security.ts";
import { firstGreeting } from "./server-info.ts";
import { checkVersion } from "./versions.ts";

export const REQUEST_TIMEOUT_MS = 2_000;

const STAYING_CONNECTED: ConnectionOptions = {
  maxReconnectAttempts: -1,
  ignoreAuthErrorAbort: true,
  reconnectTimeWait: 200,
  reconnectJitter: 100,
  reconnectJitterTLS: 100,
  timeout: 2_000,
  // A frozen server is given up after two to three seconds.
  pingInterval: 1_000,
  maxPingOut: 2,
};

/** A connection to NATS that reconnects until it is closed. */
export class Connection {
  readonly client: NatsConnection;
  /** Of the server that was accepted last. */
  info: ServerInfo;
  /** Why a server was refused since then, if one was. */
  refusal: string | undefined;
  /** How often it has reconnected. */
  connectionCount = 0;
  readonly #options: NatsOptions;
  #connected = true;
  readonly #onReconnect: (() => void)[] = [];

  constructor(client: NatsConnection, info: ServerInfo, options: NatsOptions) {
    this.client = client;
    this.info = info;
    this.#options = options;
    void this.#watch();
  }

  get connected(): boolean {
    return this.#connected;
  }

  get maxPayloadBytes(): number {
    return (this.client.info ?? this.info).max_payload;
  }

  onReconnect(action: () => void): void {
    this.#onReconnect.push(action);
  }

  /** Why the server at the other end may not be used, if so. */
  checkServer(): string | undefined {
    const info = this.client.info ?? this.info;
    const socket = this.#socket;
    const address = socket?.remoteAddress;
    if (address && !isLoopbackAddress(address) && !(socket instanceof TLSSocket) && !this.#options.allowsPlaintext) {
      return `The cluster's secret would travel to NATS at ${address} unencrypted; give NATS a certificate and write tls://, or accept that with --allow plaintext`;
    }
    return checkVersion(labelOf(info), info.version);
  }

  /** A server has greeted, and has not been sent the login or any request. */
  onGreeting(): void {
    const before = this.refusal;
    this.refusal = this.checkServer();
    if (this.refusal === undefined) {
      this.info = this.client.info ?? this.info;
      return;
    }
    this.#destroySocket();
    if (this.refusal !== before) this.#options.log?.error({ reason: this.refusal }, "NATS is refused");
  }

  async close(): Promise<void> {
    this.#connected = false;
    const closed = this.client.close();
    this.#destroySocket();
    await closed;
  }

  async #watch(): Promise<void> {
    for await (const { type } of this.client.status()) {
      if (type === "reconnect") {
        this.#connected = true;
        this.connectionCount++;
        for (const action of this.#onReconnect) action();
      }
      if (type === "disconnect" || type === "close") this.#connected = false;
      if (type === "staleConnection") this.#destroySocket();
    }
  }

  /**
   * Before the client drops a socket it waits for its output to drain, which a frozen server never lets happen. It has
   * no public way to cut that short.
   */
  #destroySocket(): void {
    this.#socket?.destroy();
  }

  get #socket(): Socket | undefined {
    return (this.client as { protocol?: { transport?: { socket?: Socket } } }).protocol?.transport?.socket;
  }
}

export async function openConnection(options: NatsOptions): Promise<Connection> {
  const addresses = parseAddresses(options.servers);
  const login = loginOptions(options, addresses);
  const tls = tlsOptions(options, addresses);
  const greeting = await firstGreeting(addresses);

  const where = `NATS at ${listOf(addresses)}`;
  const offersTls = greeting.tls_required || greeting.tls_available;
  const wantsTls = addresses.some((address) => address.tls) || Object.values(options.tls ?? {}).some(Boolean);
  if (wantsTls && !offersTls) {
    throw new ClusterError(
      `${where} does not offer TLS; switch it on there, or use nats:// without cluster.ca, cluster.cert and cluster.key.`,
    );
  }
  if (greeting.tls_verify && options.tls?.cert === undefined) {
    throw new ClusterError(`${where} requires a client certificate; set cluster.cert and cluster.key.`);
  }
  const tooOld = checkVersion(labelOf(greeting), greeting.version);
  if (tooOld) throw new ClusterError(`${tooOld}.`);
  const usesTls = wantsTls || greeting.tls_required;
  const staysOnLoopback = !usesTls && !options.allowsPlaintext;
  const advertised = (greeting.connect_urls ?? []).map((url) => url.replace(/^\[|\]?:\d+$/g, ""));
  let connection: Connection | undefined;
  try {
    const client = await connect({
      ...STAYING_CONNECTED,
      ...login,
      name: `homeward ${options.cluster}`,
      servers: addresses.map(({ text }) => text),
      tls: usesTls ? tls : null,
      // The client's own resolver asks DNS even for a name that the hosts file gives as loopback.
      resolve: !staysOnLoopback,
      ignoreClusterUpdates: staysOnLoopback && !advertised.every(isLoopbackAddress),
      // The client calls its authenticators between a server's greeting and its own CONNECT.
      authenticator: [() => connection?.onGreeting(), ...[login.authenticator ?? []].flat()],
      // A stack trace for each request costs more than the request.
      noAsyncTraces: true,
    });
    connection = new Connection(client, client.info ?? greeting, options);
  } catch (cause) {
    throw new ClusterError(`${where} ${explain(cause as Error, Object.keys(login).length > 0, greeting)}.`, { cause });
  }
  const refusal = connection.checkServer();
  if (refusal === undefined) return connection;
  await connection.close();
  throw new ClusterError(`${refusal}.`);
}

function explain(error: NodeJS.ErrnoException | undefined, hasLogin: boolean, greeting: ServerInfo): string {
  if (error instanceof AuthorizationError) {
    const settings = "cluster.user and cluster.password, cluster.token or cluster.credentials";
    return hasLogin ? `refused the login; check ${settings}` : `requires a login; set ${settings}`;
  }
  const code = error?.code ?? "";
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return "has a TLS certificate for another host; name the server in cluster.nats as its certificate does";
  }
  if (code === "CERT_HAS_EXPIRED") return "has a TLS certificate that has expired; renew it";
  if (/^(?!ERR_SSL).*(CERT|SIGNATURE)/.test(code)) {
    return `requires TLS, and its certificate is not trusted (${code}); set cluster.ca to the certificate of its issuer`;
  }
  if (greeting.tls_verify) return "did not accept the client certificate; check cluster.cert and cluster.key";
  return `did not accept the connection (${error?.message.split("\n")[0] ?? "closed"}); see its log for the reason`;
}

import { checkServerIdentity, createSecureContext, type PeerCertificate } from "node:tls";
import { type Authenticator, type ConnectionOptions, credsAuthenticator } from "@nats-io/transport-node";
import { ClusterError } from "../cluster-error.ts";
import type { Address, Login } from "./addresses.ts";
import type { NatsOptions } from "./options.ts";

/** The settings win over a login in a URL. Empty if there is no login of any kind. */
export function loginOptions(options: NatsOptions, addresses: readonly Address[]): ConnectionOptions {
  const inUrls = addresses.flatMap(({ login }) => login ?? []);
  if (new Set(inUrls.map((login) => JSON.stringify(login))).size > 1) {
    throw new ClusterError("The servers in cluster.nats have different logins; give them all the same one.");
  }
  const inUrl: Login = inUrls[0] ?? {};
  const { user = inUrl.user, password = inUrl.password, token = inUrl.token, credentials } = options;
  if (password !== undefined && user === undefined) {
    throw new ClusterError("cluster.password has no user; set cluster.user too, or use cluster.token.");
  }
  if (user !== undefined && token !== undefined) {
    throw new ClusterError("NATS takes a user or a token, not both; remove cluster.user or cluster.token.");
  }
  return {
    ...(user !== undefined && { user, pass: password }),
    ...(token !== undefined && { token }),
    ...(credentials && { authenticator: authenticatorOf(credentials) }),
  };
}

function authenticatorOf(credentials: Uint8Array): Authenticator {
  // The client's parser insists on Unix line ends, and on one at the end.
  const text = `${Buffer.from(credentials).toString().replaceAll("\r", "")}\n`;
  const authenticator = credsAuthenticator(Buffer.from(text));
  try {
    authenticator("a nonce to sign");
  } catch {
    throw new ClusterError("cluster.credentials is not a NATS .creds file; give one with a user's JWT and seed.");
  }
  return authenticator;
}

export function tlsOptions({ tls = {} }: NatsOptions, addresses: readonly Address[]): ConnectionOptions["tls"] {
  const { ca, cert, key } = tls;
  if ((cert === undefined) !== (key === undefined)) {
    throw new ClusterError("cluster.cert and cluster.key belong together; set both or neither.");
  }
  try {
    createSecureContext({ cert, key });
  } catch (cause) {
    throw new ClusterError("cluster.cert and cluster.key are not a certificate and its key; give both as PEM.", {
      cause,
    });
  }
  // The client would check a server that it reaches by IP address against the name "localhost".
  const checkIdentity = (_: string, certificate: PeerCertificate): Error | undefined => {
    const mismatches = addresses.map(({ host }) => checkServerIdentity(host, certificate));
    return mismatches.includes(undefined) ? undefined : mismatches[0];
  };
  const options = { ca, cert, key, checkServerIdentity: checkIdentity };
  return options;
}

import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";

/** A port that cannot be used. Its message is one line for the operator. */
class ListenError extends Error {
  override readonly name = "ListenError";
}

const CAUSES: Readonly<Record<string, string>> = {
  EADDRINUSE: "the port is in use",
  EACCES: "this user may not use that port",
  EADDRNOTAVAIL: "this machine has no such address",
  ENOTFOUND: "that host name is unknown",
  EAI_AGAIN: "that host name could not be looked up",
};

export interface Endpoint {
  readonly scheme: string;
  readonly host: string;
  readonly port: number;
  /** The flag that changes the port. */
  readonly flag: string;
}

/** Starts listening, and returns the URL at which a client on this machine reaches the server. */
export async function listen(server: Server, { scheme, host, port, flag }: Endpoint): Promise<string> {
  try {
    await once(server.listen({ host, port, backlog: 4096 }), "listening");
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    const cure = code === "EADDRINUSE" || code === "EACCES" ? flag : "--host";
    throw new ListenError(`cannot listen on ${host}:${port}: ${CAUSES[code] ?? message}; choose another with ${cure}`);
  }
  const { address, family, port: bound } = server.address() as AddressInfo;
  const reachable = { "0.0.0.0": "127.0.0.1", "::": "::1" }[address] ?? address;
  return `${scheme}://${family === "IPv6" ? `[${reachable}]` : reachable}:${bound}`;
}

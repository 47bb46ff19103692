import { createConnection } from "node:net";
import { drive } from "../io/stream-driver.ts";
import { systemClock } from "../io/system-clock.ts";
import { AmqpClient } from "./client.ts";
import { DEFAULT_URL } from "./connection/endpoints.ts";
import type { Dial } from "./connection/line.ts";
import type { Client, ConnectOptions } from "./types.ts";

const dial: Dial = ({ host, port }, connect) => drive(createConnection({ host, port, noDelay: true }), connect);

/** Connects to the first of the brokers that answers. From then on the client reconnects by itself. */
export function connect(urls: string | readonly string[] = DEFAULT_URL, options: ConnectOptions = {}): Promise<Client> {
  return AmqpClient.open(urls, options, { clock: systemClock, dial });
}

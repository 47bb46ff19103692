import { dial } from "../io/dial.ts";
import { DEFAULT_URL } from "../io/endpoints.ts";
import { systemClock } from "../io/system-clock.ts";
import { AmqpClient } from "./client.ts";
import type { Client, ConnectOptions } from "./types.ts";

/** Connects to the first of the brokers that answers. From then on the client reconnects by itself. */
export function connect(urls: string | readonly string[] = DEFAULT_URL, options: ConnectOptions = {}): Promise<Client> {
  return AmqpClient.open(urls, options, { clock: systemClock, dial });
}

import type { Connection } from "../../src/amqp/connection/connection.ts";
import type { Transport } from "../../src/amqp/connection/frame-output.ts";
import type { BrokerOptions } from "../../src/server/config/index.ts";
import { VirtualBroker } from "./virtual-broker.ts";
import { VirtualClock } from "./virtual-clock.ts";
import type { VirtualCluster } from "./virtual-cluster.ts";

/** The way between two hosts, and the sockets that cross it. */
export class Wire {
  delayMs = 0;
  /** Counts the bytes that have crossed, in both directions. */
  carriedBytes = 0;
  /** The wire breaks when this many have crossed, even in the middle of a frame. */
  cutsAtBytes = Infinity;
  onCarried: ((bytes: Buffer) => void) | undefined;
  readonly sockets = new Set<{ ends: Connection[]; silent: boolean }>();
  readonly #clock: VirtualClock;
  #up = true;
  /** By host, what it has sent while it was blocked. */
  readonly #blocked = new Map<string, (() => void)[]>();

  constructor(clock: VirtualClock) {
    this.#clock = clock;
  }

  /** Both ends notice at once. Nothing connects until `heal`. */
  cut() {
    this.#up = false;
    for (const socket of this.sockets) this.#close(socket, "the wire was cut");
  }

  /** The sockets stay open and carry nothing, so only heartbeats notice. */
  silence() {
    this.#up = false;
    for (const socket of this.sockets) socket.silent = true;
  }

  heal() {
    this.#up = true;
  }

  /** Nothing that this host sends arrives, on any socket, until `unblock`. Then it all does, as TCP would see to. */
  block(host: string) {
    if (!this.#blocked.has(host)) this.#blocked.set(host, []);
  }

  unblock(host: string) {
    const held = this.#blocked.get(host) ?? [];
    this.#blocked.delete(host);
    for (const arrive of held) arrive();
  }

  open(
    [dialler, listener]: string[],
    connect: (transport: Transport) => Connection,
    target: () => VirtualBroker | undefined,
  ) {
    const socket = { ends: [] as Connection[], silent: false };
    this.sockets.add(socket);
    socket.ends.push(connect(this.#transport(socket, dialler, 1)));
    this.#clock.atEndOfTurn(() => {
      const broker = target();
      if (!this.sockets.has(socket)) return;
      if (this.#up && broker?.alive && broker.reachable)
        socket.ends.push(broker.serve(this.#transport(socket, listener, 0)));
      else this.#close(socket, "connection refused");
    });
    return socket.ends[0];
  }

  #transport(socket, from: string, to: number): Transport {
    let lastAtMs = 0;
    // In order, even when the delay shrinks.
    const later = (action: () => void) => {
      lastAtMs = Math.max(lastAtMs, this.#clock.now() + this.delayMs);
      const arrive = () => {
        if (this.#blocked.has(from)) this.#blocked.get(from).push(arrive);
        else if (this.sockets.has(socket) && !socket.silent) action();
      };
      this.#clock.after(lastAtMs - this.#clock.now(), arrive);
    };
    return {
      write: (bytes) => {
        later(() => this.#carry(bytes, socket.ends[to]));
        return true;
      },
      end: () => later(() => this.#close(socket, "the peer closed the socket")),
    };
  }

  #carry(bytes: Buffer, to: Connection) {
    const passing = bytes.subarray(0, this.cutsAtBytes - this.carriedBytes);
    this.carriedBytes += passing.length;
    this.onCarried?.(passing);
    to.receive(passing);
    if (this.carriedBytes < this.cutsAtBytes) return;
    this.cutsAtBytes = Infinity;
    this.cut();
  }

  #close(socket, reason: string) {
    this.sockets.delete(socket);
    for (const end of socket.ends) end.onTransportClosed(reason);
  }
}

/** Real engines on one virtual clock. A route's URL names a host, and each broker is at the host of its key. */
export class Network {
  readonly clock = new VirtualClock();
  readonly brokers: Record<string, VirtualBroker> = {};
  readonly #wires = new Map<string, Wire>();

  constructor(hosts: Record<string, BrokerOptions> = {}) {
    for (const [host, options] of Object.entries(hosts)) this.add(host, options);
  }

  add(host: string, options: BrokerOptions = {}, cluster?: VirtualCluster) {
    const dial = (target, connect) => this.wire(host, target).open([host, target], connect, () => this.brokers[target]);
    this.brokers[host] = new VirtualBroker({ name: host, ...options }, this.clock, dial, cluster);
    return this.brokers[host];
  }

  wire(one: string, other: string) {
    const key = [one, other].sort().join(" ");
    if (!this.#wires.has(key)) this.#wires.set(key, new Wire(this.clock));
    return this.#wires.get(key);
  }
}

/** The `routes` option of an engine that dials these. */
export function routesTo(...engines: string[]) {
  return Object.fromEntries(engines.map((engine) => [engine, { url: `amqp://${engine}` }]));
}

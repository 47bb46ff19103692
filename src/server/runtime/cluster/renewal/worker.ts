import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { jetstreamManager } from "@nats-io/jetstream";
import type { ClusterKv } from "../../../../cluster/kv/cluster-kv.ts";
import type { LeaseRecord } from "../../../../cluster/membership/lease-format.ts";
import { LeaseRenewer } from "../../../../cluster/membership/lease-renewer.ts";
import { BucketKv } from "../../../../cluster/nats/bucket-kv.ts";
import { openConnection, REQUEST_TIMEOUT_MS } from "../../../../cluster/nats/connection.ts";
import { bucketOf } from "../../../../cluster/nats/names.ts";
import type { NatsOptions } from "../../../../cluster/nats/options.ts";
import { systemClock } from "../../../../io/system-clock.ts";
import { type Report, type Request, toProcessTime } from "./messages.ts";

// The renewal thread: a `LeaseRenewer` with its own event loop and its own connection to NATS.

const port = parentPort as MessagePort;
const options = workerData as NatsOptions;
const report = (message: Report): void => port.postMessage(message);

async function connect(): Promise<ClusterKv> {
  const connection = await openConnection(options);
  const manager = await jetstreamManager(connection.client, { timeout: REQUEST_TIMEOUT_MS, checkAPI: false });
  // The main thread looks after the bucket and the space for it.
  const onRefusedWrite = (code: number | undefined): void => report({ kind: "refused", code });
  return new BucketKv(connection, manager, bucketOf(options.cluster), { onRefusedWrite }, async () => {});
}

let connecting: Promise<ClusterKv> | undefined;

/** A connection reconnects by itself, but one that was never made is tried again at the next use. */
function connected(): Promise<ClusterKv> {
  connecting ??= connect().catch((error: unknown) => {
    connecting = undefined;
    throw error;
  });
  return connecting;
}

const renewer = new LeaseRenewer(
  {
    read: async (key) => (await connected()).read(key),
    write: async (...given) => (await connected()).write(...given),
  },
  systemClock,
);

async function handle(request: Request): Promise<LeaseRecord | undefined> {
  const { engine } = request;
  if (request.kind === "stop") return renewer.stop(engine).then(() => undefined);
  const { epoch } = request.terms;
  return renewer.renew(engine, request.terms, (startedAt) =>
    report({ kind: "renewed", engine, epoch, startedAt: toProcessTime(systemClock, startedAt) }),
  );
}

port.on("message", ({ id, ...request }: Request & { id: number }) => {
  handle(request).then(
    (leaseRecord) => report({ kind: "answer", id, leaseRecord }),
    (error: Error) => report({ kind: "failure", id, reason: error.message }),
  );
});
void Promise.allSettled([connected()]);

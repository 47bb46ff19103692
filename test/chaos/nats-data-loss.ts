import { cp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { streamOf } from "../../src/cluster/nats/names.ts";
import { type Deployment, JOINER, MEMBERS, NATS_SERVERS } from "./deployment/deployment.ts";
import type { Fault } from "./faults.ts";

// What NATS loses is left only in the memory of the engines' processes. So these faults begin once each process has its
// engine, and no process is stopped until they are healthy again. Links go on failing meanwhile.

const TIMEOUT_MS = 60_000;
/** Longer than an idle store takes to notice a loss. */
const NOTICE_MS = 2000;

async function untilHealthy({ brokers }: Deployment) {
  for (const deadlineMs = performance.now() + TIMEOUT_MS; performance.now() < deadlineMs; await sleep(200)) {
    if ((await Promise.all(MEMBERS.map((name) => brokers[name].callApi("/healthz")))).every(Boolean)) return;
  }
}

export const loseTail = (): Fault => ({
  what: "writes that all NATS servers then lose",
  servers: [...NATS_SERVERS, ...MEMBERS, JOINER],
  delays: true,
  async inject(deployment) {
    const { servers } = deployment.nats;
    const folders = servers.map(({ folder }) => join(folder, "jetstream"));
    await untilHealthy(deployment);
    for (const server of servers) server.freeze();
    await Promise.all(folders.map((folder) => cp(folder, `${folder}.older`, { recursive: true })));
    for (const server of servers) server.thaw();
    await sleep(NOTICE_MS);
    return async () => {
      await untilHealthy(deployment);
      await deployment.nats.kill();
      for (const folder of folders) {
        await rm(folder, { recursive: true });
        await rename(`${folder}.older`, folder);
      }
      await deployment.nats.start();
      await untilHealthy(deployment);
    };
  },
});

export const loseStream = (member: string): Fault => ({
  what: `deletion of the stream of ${member}`,
  servers: [...NATS_SERVERS, member, JOINER],
  async inject(deployment) {
    await untilHealthy(deployment);
    const client = await connect({ servers: deployment.nats.urls, ignoreClusterUpdates: true });
    const { streams } = await jetstreamManager(client, { checkAPI: false, timeout: TIMEOUT_MS });
    await deployment.nats.ready();
    await streams.delete(streamOf("homeward", member).name);
    await client.close();
    await sleep(NOTICE_MS);
    return () => untilHealthy(deployment);
  },
});

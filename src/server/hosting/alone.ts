import type { Config } from "../config/resolve.ts";
import type { Log } from "../log.ts";
import { peerSettingsOf } from "../network/peer-settings.ts";
import { HostedEngine } from "./hosted-engine.ts";
import { checkDataFolder, keyIn, openLocalStore } from "./local-stores.ts";
import type { Preparation } from "./premises.ts";
import { signerOf, systemPorts } from "./system-ports.ts";

/** One engine, in no cluster. */
export async function prepareAlone(config: Config, log: Log): Promise<Preparation> {
  const { dataFolder, engine: settings } = config;
  const peers = await peerSettingsOf(config);
  await checkDataFolder(config);
  const store = dataFolder === undefined ? undefined : await openLocalStore(dataFolder);
  const sign = signerOf(await keyIn(dataFolder));
  const hosted = new HostedEngine({ settings, ports: { ...systemPorts(log), store, sign }, peers, log });
  return {
    engines: new Map([[settings.name, hosted]]),
    users: new Map(),
    knows: (engine) => engine === settings.name,

    async start(): Promise<void> {
      hosted.open();
      hosted.peers.start();
    },
    async stop(): Promise<void> {
      await new Promise<void>((stopped) => hosted.stop(stopped));
      await store?.close();
    },
  };
}

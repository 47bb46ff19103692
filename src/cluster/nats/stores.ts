import type { JetStreamManager } from "@nats-io/jetstream";
import type { PeerLog } from "../../peers/index.ts";
import { CacheError } from "../../store/jetstream/disk-cache.ts";
import { UnusableLogError } from "../../store/jetstream/log.ts";
import type { CacheOptions } from "../../store/jetstream/log-state.ts";
import type { LogStore, LossEvent } from "../../store/jetstream/log-store.ts";
import { openLogStore } from "../../store/jetstream/open.ts";
import { ignoreMissingStream, type LiveConnection, StreamLog } from "../../store/jetstream/stream-log.ts";
import type { Store } from "../../store/store.ts";
import { ClusterError } from "../cluster-error.ts";
import type { Claim } from "../membership/held-lease.ts";
import { reasonFor } from "./failures.ts";
import { storeDescription, streamOf } from "./names.ts";
import { MeteredLog } from "./space/metered-log.ts";
import type { SpaceMonitor } from "./space/space-monitor.ts";
import type { StreamProvisioner } from "./stream-provisioner.ts";

export interface StoresOptions {
  readonly cluster: string;
  readonly connection: LiveConnection;
  readonly manager: JetStreamManager;
  readonly streams: StreamProvisioner;
  readonly spaceMonitor: SpaceMonitor;
  readonly startEmpty: boolean;
  readonly cache: Partial<CacheOptions>;
  readonly log: PeerLog;
  /** Closes the stores. */
  readonly signal: AbortSignal;
}

const VERIFY_MS = 1000;
/** How long a stand-in keeps a closed store's state: enough to take over again if the next holder finds commits lost. */
const STAND_IN_COPY_MS = 60_000;

const LOSSES: Record<LossEvent, readonly [level: keyof PeerLog, message: string]> = {
  found: ["error", "NATS has lost commits that it had acknowledged; writing them back"],
  "written-back": ["warn", "the commits that NATS had lost have been written back"],
  accepted: ["warn", "going on without the commits that NATS has lost, because of --start-empty"],
};

/** Opens the engines' stores on their streams, and has each of them checked for lost records. */
export class Stores {
  readonly #options: StoresOptions;
  readonly #open = new Map<LogStore, { readonly engine: string; readonly claim: Claim | undefined }>();
  /** The latest store of each engine. After it has closed, it may be the only whole copy. */
  readonly #latest = new Map<string, LogStore>();
  readonly #opening = new Set<string>();

  constructor(options: StoresOptions) {
    this.#options = options;
    const timer = setInterval(() => this.#verify(), VERIFY_MS).unref();
    options.signal.addEventListener("abort", () => {
      clearInterval(timer);
      for (const store of [...this.#open.keys(), ...this.#latest.values()]) store.logState.close();
    });
  }

  async open(engine: string, onFenced: () => void, claim?: Claim): Promise<Store> {
    this.#opening.add(engine);
    try {
      const store = await this.#takeOver(engine, onFenced, claim);
      this.#open.set(store, { engine, claim });
      if (claim) {
        this.#latest.get(engine)?.logState.close();
        this.#latest.set(engine, store);
      }
      return store;
    } catch (cause) {
      throw cannotOpen(engine, cause, this.#options.signal.aborted);
    } finally {
      this.#opening.delete(engine);
    }
  }

  async delete(engine: string): Promise<void> {
    const { cluster, manager } = this.#options;
    await manager.streams
      .delete(streamOf(cluster, engine).name)
      .catch(ignoreMissingStream)
      .catch((cause: unknown) => Promise.reject(new Error(reasonFor(cause), { cause })));
  }

  /** Discards the copy of a store that has been closed. */
  forget(engine: string): void {
    this.#latest.get(engine)?.logState.close();
    this.#latest.delete(engine);
  }

  async #takeOver(engine: string, onFenced: () => void, claim: Claim | undefined): Promise<LogStore> {
    const { cluster, connection, manager, streams, spaceMonitor, startEmpty, cache, log, signal } = this.#options;
    const { name, subject } = streamOf(cluster, engine);
    const wanted = { name, description: storeDescription(cluster, engine), subjects: [subject] };
    const knownPosition = claim?.storePosition ?? 0;
    const copy = this.#latest.get(engine)?.logState;
    // A copy that is behind is never written back, and the replay may need its disk space.
    if (copy && copy.position < knownPosition) copy.close();
    // --start-empty covers only this process's own engine at its start, not a later loss or a takeover.
    const acceptsLoss = startEmpty && !claim?.isStandIn && copy === undefined;
    const stream = await streams.ensure(wanted, () => {
      if (acceptsLoss || knownPosition <= (copy?.position ?? 0)) return;
      throw new ClusterError(
        `The store of engine ${engine} is missing from NATS; restore its stream ${name} from a backup, or start this engine once with --start-empty to go on without its messages.`,
      );
    });
    const space = spaceMonitor.watch(stream);
    const streamLog = new StreamLog(manager, stream.config, subject, connection);
    return openLogStore(new MeteredLog(streamLog, space, spaceMonitor), onFenced, {
      space,
      ...cache,
      signal,
      knownPosition,
      acceptsLoss,
      copy,
      checkOwnership: () => checkClaim(claim),
      holdsLease: () => claim !== undefined && !claim.isEnding && claim.lapse === undefined,
      prepare: async () => void (await streams.ensure(wanted)),
      onPosition(position: number): void {
        claim?.recordPosition(position);
      },
      onLoss(loss: LossEvent): void {
        const [level, message] = LOSSES[loss];
        log[level]({ engine, stream: name }, message);
      },
      onCacheFailure(error: Error): void {
        log.error({ engine, reason: error.message }, "restarting the engine, to read its store from NATS again");
      },
    }).catch((error: unknown) => {
      spaceMonitor.forget(space);
      throw error;
    });
  }

  #verify(): void {
    for (const [store, { engine, claim }] of this.#open) {
      if (!store.isClosed) {
        void store.verify();
        continue;
      }
      this.#open.delete(store);
      this.#options.spaceMonitor.forget(store.space);
      if (claim === undefined) store.logState.close();
      // This process's own engine comes back to it, and replaces the copy then.
      if (!claim?.isStandIn) continue;
      const forget = (): void => {
        // A takeover that is under way may be writing it back.
        if (this.#opening.has(engine)) return void setTimeout(forget, VERIFY_MS).unref();
        if (this.#latest.get(engine) === store) this.#latest.delete(engine);
        store.logState.close();
      };
      setTimeout(forget, store.stallReason || claim.lapse ? STAND_IN_COPY_MS : 0).unref();
    }
  }
}

/** A lease that has lapsed may be renewed, so the opening tries again. */
function checkClaim(claim: Claim | undefined): void {
  if (claim?.isEnding) throw new UnusableLogError("was not opened, because this process no longer hosts that engine");
  const lapse = claim?.lapse;
  if (lapse) throw lapse;
}

function cannotOpen(engine: string, cause: unknown, isClosed: boolean): ClusterError {
  if (cause instanceof ClusterError) return cause;
  const store = `The store of engine ${engine}`;
  if (isClosed) return new ClusterError(`${store} was not opened, because the connection to NATS was closed.`);
  if (cause instanceof CacheError) {
    const remedy = "free some space there, or choose another folder with --data";
    return new ClusterError(`${store} cannot be opened, because ${cause.message}; ${remedy}.`, { cause });
  }
  if (cause instanceof UnusableLogError) return new ClusterError(`${store} ${cause.message}.`, { cause });
  return new ClusterError(`${store} cannot be opened (${reasonFor(cause)}); check the NATS servers.`, { cause });
}

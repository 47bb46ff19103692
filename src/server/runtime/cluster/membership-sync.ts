import type { Timer } from "../../../base/clock.ts";
import type { ClusterRecord } from "../../../cluster/membership/cluster-record.ts";
import { applyOverrides } from "../../../cluster/membership/definition-overrides.ts";
import type { LeaseRecord } from "../../../cluster/membership/lease-format.ts";
import { hasLeft, membersFor } from "../../../cluster/removal/removal-record.ts";
import type { HomeTable, Lease } from "../../../engine/index.ts";
import { BRIEF_TIMEOUT_MS, type Dialling, type RpcMethod } from "../../../peers/index.ts";
import { type Declared, declarationsOf } from "../../config/declarations.ts";
import type { HostedEngine } from "../hosted-engine.ts";
import { CATCH_UP_CALL } from "./remote-calls.ts";

/** How long an engine keeps its first clients waiting for links to the others, from which it learns their subscribers. */
const LINKING_TIMEOUT_MS = 2000;
const LINKING_POLL_MS = 10;
const ISOLATION_POLL_MS = 1000;
const POLLS_UNTIL_CUT_OFF = 5;

const CATCH_UP: RpcMethod<undefined, undefined> = { ...CATCH_UP_CALL, timeoutMs: BRIEF_TIMEOUT_MS };

/** What a hosted engine is told of its cluster. */
export interface ClusterView {
  readonly clusterRecord: ClusterRecord;
  catchUp(): Promise<void>;
  /** See `HomeRecord.write`. Without it, every home stays where it is. */
  updateHomes?(table: HomeTable, done: (isWritten: boolean) => void): void;
  leaseRecordOf(engine: string): LeaseRecord | undefined;
  diallingOf(engine: string, url: string): Dialling;
}

/** Applies the cluster record and the leases to one engine, and closes its clients if it is cut off from the cluster. */
export class MembershipSync {
  readonly #hosted: HostedEngine;
  readonly #view: ClusterView;
  readonly #lease: Lease;
  #edition: number;
  #timer: Timer | undefined;

  constructor(hosted: HostedEngine, lease: Lease, view: ClusterView) {
    this.#lease = lease;
    this.#hosted = hosted;
    this.#view = view;
    this.#edition = view.clusterRecord.edition;
    hosted.peers.rpc.answer(CATCH_UP, (_, answer) => {
      // If the KV does not answer now, a later round of the lease manager reads the record.
      void Promise.allSettled([view.catchUp()]).then(() => hosted.drain.isStopped || answer(undefined));
    });
    this.#startHomes();
    hosted.peers.start();
    this.follow();
    this.#openOnceLinked(hosted.engine.clock.now() + LINKING_TIMEOUT_MS);
  }

  follow(): void {
    const { engine, peers } = this.#hosted;
    const { definitions } = engine;
    const { clusterRecord } = this.#view;
    const { edition, definitions: shared, amendments } = clusterRecord;
    if (hasLeft(clusterRecord, definitions.self)) return;
    if (edition !== this.#edition) {
      const { engines, departures } = membersFor(clusterRecord, definitions.self);
      const declared = declarationsOf(applyOverrides(shared, amendments) as Declared, definitions.self);
      definitions.replace(declared, engines, departures);
    }
    this.#edition = edition;
    const { homes } = this.#view.clusterRecord;
    if (homes) definitions.replaceHomes(homes);
    // The record has lost the table, or is in memory and began without it.
    if (definitions.homes.table.version > (homes?.version ?? 0))
      this.#view.updateHomes?.(definitions.homes.table, () => {});
    for (const name of this.#otherMembers) {
      const { epoch = 0, url } = this.#view.leaseRecordOf(name) ?? {};
      if (url !== undefined) peers.follow({ name, epoch, dialling: this.#view.diallingOf(name, url) });
    }
  }

  /** Resolves once the other engines that are in reach have read the cluster record. */
  notifyOthers(): Promise<unknown> {
    return new Promise((resolve) => this.#hosted.peers.rpc.callOthers(CATCH_UP, undefined, resolve));
  }

  stop(): void {
    this.#timer?.cancel();
  }

  #startHomes(): void {
    const view = this.#view;
    if (view.updateHomes === undefined) return;
    this.#hosted.peers.homes.start({
      write: (table, done) => view.updateHomes?.(table, done),
      refresh: () => void Promise.allSettled([view.catchUp()]),
    });
  }

  get #otherMembers(): string[] {
    const { definitions } = this.#hosted.engine;
    return definitions.engines.filter((name) => definitions.isClusterMember(name));
  }

  #openOnceLinked(untilMs: number): void {
    const { clock } = this.#hosted.engine;
    const isAwaited = (name: string): boolean => {
      const leaseRecord = this.#view.leaseRecordOf(name);
      return !this.#hosted.engine.reaches(name) && (leaseRecord === undefined || leaseRecord.holder !== undefined);
    };
    if (clock.now() < untilMs && this.#otherMembers.some(isAwaited)) {
      this.#timer = clock.after(LINKING_POLL_MS, () => this.#openOnceLinked(untilMs));
    } else {
      this.#hosted.clients.releaseWaiting();
      this.#watchForIsolation(0);
    }
  }

  #watchForIsolation(pollsAlone: number): void {
    const { clock } = this.#hosted.engine;
    this.#timer = clock.after(ISOLATION_POLL_MS, () => {
      this.#hosted.peers.reviewMemory();
      const others = this.#otherMembers;
      const isAlone =
        this.#lease.lapse && others.length > 0 && !others.some((name) => this.#hosted.engine.reaches(name));
      this.#hosted.clients.setCutOff(Boolean(isAlone) && pollsAlone >= POLLS_UNTIL_CUT_OFF);
      this.#watchForIsolation(isAlone ? pollsAlone + 1 : 0);
    });
  }
}

import type { Drain, DrainProgress } from "../cluster/balancing/drain.ts";
import type { ApplicationSummary, Residents } from "../cluster/balancing/residents.ts";
import { bareName } from "../engine/addresses.ts";
import type { Drop, DropLog } from "../engine/drops.ts";
import type { Engine, QueueSummary } from "../engine/engine.ts";
import { TEMPORARY_PREFIX } from "../engine/names.ts";
import type { ServiceFigures } from "../engine/observation/services.ts";
import type { Refusal } from "../engine/refusal.ts";
import type { Subject } from "../peers/fellows/questions.ts";
import { BRIEF_PATIENCE_MS, type Questions } from "../peers/fellows/questions.ts";
import type { Peers } from "../peers/peers.ts";
import type { PeerStatus } from "../peers/status.ts";
import type { ServiceSummary } from "./service-figures.ts";
import { summarizeServices } from "./service-figures.ts";
import { Tracer } from "./trace/tracer.ts";

/** Where an engine of a cluster runs. */
export interface Hosting {
  readonly url: string;
  readonly epoch: number;
  /** Whether that process stands in for the engine's own. */
  readonly isStandIn: boolean;
}

export interface EngineStatus extends PeerStatus {
  readonly hosting: Hosting | undefined;
  readonly draining: boolean;
}

export interface EngineServices {
  readonly engine: string;
  readonly services: readonly ServiceFigures[];
}

export interface RecentRequest {
  /** What to trace it by. */
  readonly id: string;
  readonly time: string;
  readonly engine: string;
  readonly address: string;
  readonly clientId: string;
}

export interface EngineDrops {
  readonly engine: string;
  readonly counts: DropLog["counts"];
  readonly recent: readonly Drop[];
}

const QUEUES: Subject<undefined, QueueSummary[]> = { name: "queues", patienceMs: BRIEF_PATIENCE_MS };
const STATUS: Subject<undefined, EngineStatus> = { name: "status", patienceMs: BRIEF_PATIENCE_MS };
const APPLICATIONS: Subject<undefined, ApplicationSummary[]> = { name: "applications", patienceMs: BRIEF_PATIENCE_MS };
const SERVICES: Subject<undefined, EngineServices> = { name: "services", patienceMs: BRIEF_PATIENCE_MS };
const REQUESTS: Subject<undefined, RecentRequest[]> = { name: "requests", patienceMs: BRIEF_PATIENCE_MS };
const DROPS: Subject<undefined, EngineDrops> = { name: "drops", patienceMs: BRIEF_PATIENCE_MS };

/** Enough to leave some for a user who may see only a few addresses. */
const REPORTED_DROPS = 1000;
const REPORTED_REQUESTS = 200;

export interface ReportsOptions {
  readonly engine: Engine;
  readonly peers: Peers;
  readonly residents: Residents;
  readonly drain: Drain;
  readonly hosting: Hosting | undefined;
}

/** What one engine tells an operator of itself, and of the others of its cluster that are in reach. */
export class Reports {
  readonly #engine: Engine;
  readonly #questions: Questions;
  readonly #drain: Drain;
  readonly tracer: Tracer;

  constructor({ engine, peers, residents, drain, hosting }: ReportsOptions) {
    this.#drain = drain;
    this.tracer = new Tracer(engine, peers);
    const { questions } = peers;
    this.#engine = engine;
    this.#questions = questions;
    questions.answer(QUEUES, (_, answer) => answer(engine.summarizeQueues()));
    questions.answer(STATUS, (_, answer) => answer({ ...peers.status(), hosting, draining: drain.isDraining }));
    questions.answer(APPLICATIONS, (_, answer) => answer(residents.summarize()));
    questions.answer(REQUESTS, (_, answer) => answer(recentRequestsOf(engine)));
    questions.answer(SERVICES, (_, answer) => {
      engine.conversations.countTimeouts(engine.parts.clock.now());
      answer({ engine: engine.settings.name, services: engine.services.all() });
    });
    questions.answer(DROPS, (_, answer) => {
      const { settings, drops } = engine;
      answer({ engine: settings.name, counts: drops.counts, recent: drops.newestFirst().slice(0, REPORTED_DROPS) });
    });
  }

  /** Why this engine cannot accept persistent messages, if it cannot. */
  get failure(): Error | undefined {
    return this.#engine.storeFailure;
  }

  /** What consumers on one engine hold of another's point counts toward that point. */
  async queues(): Promise<QueueSummary[]> {
    const { engines } = this.#engine.parts.directory.definitions;
    const rows = (await this.#survey(QUEUES)).flat();
    const keyOf = ({ name, engine }: QueueSummary): string =>
      name.startsWith(`${TEMPORARY_PREFIX}${engine}.`) ? name : `${name}@${engine}`;
    const points = new Map(rows.map((row) => [keyOf(row), { ...row }]));
    for (const { name, engine, depth } of rows) {
      const point = points.get(name);
      if (point?.engine === engine) continue;
      if (point !== undefined) point.depth += depth;
      const isLent = engines.includes(name.slice(bareName(name).length + 1));
      if (point !== undefined || (isLent && depth === 0)) points.delete(`${name}@${engine}`);
    }
    return [...points.values()];
  }

  async applications(): Promise<ApplicationSummary[]> {
    return (await this.#survey(APPLICATIONS)).flat();
  }

  drain(engine: string, draining: boolean | undefined): Promise<DrainProgress | Refusal> {
    return new Promise((resolve) => this.#drain.ask(engine, draining, resolve));
  }

  /** Each request is counted by its requestor's engine. */
  servicesByEngine(): Promise<EngineServices[]> {
    return this.#survey(SERVICES);
  }

  async services(): Promise<ServiceSummary[]> {
    const all = (await this.servicesByEngine()).flatMap(({ services }) => services);
    return summarizeServices(all, this.#engine.parts.clock.now());
  }

  /** Newest first. */
  async recentRequests(): Promise<RecentRequest[]> {
    return (await this.#survey(REQUESTS)).flat().sort((a, b) => b.time.localeCompare(a.time));
  }

  statuses(): Promise<EngineStatus[]> {
    return this.#survey(STATUS);
  }

  drops(): Promise<EngineDrops[]> {
    return this.#survey(DROPS);
  }

  #survey<Answer>(subject: Subject<undefined, Answer>): Promise<Answer[]> {
    return new Promise((resolve) => this.#questions.askAll(subject, undefined, resolve));
  }
}

function recentRequestsOf({ trail, settings }: Engine): RecentRequest[] {
  const requests: RecentRequest[] = [];
  for (const { kind, who, replyTo, messageId, correlationId, atMs, detail = "" } of trail.search(
    (one, other) => (one ?? other) !== undefined,
  )) {
    if (kind !== "queued" || who === undefined || replyTo === undefined) continue;
    const id = (messageId ?? correlationId) as string;
    if (requests.at(-1)?.id === id) continue;
    const request = { id, time: new Date(atMs).toISOString(), engine: settings.name, address: detail, clientId: who };
    if (requests.push(request) === REPORTED_REQUESTS) break;
  }
  return requests;
}

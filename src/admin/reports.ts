import { bareName } from "../engine/addresses.ts";
import type { Drop, DropLog } from "../engine/drops.ts";
import type { Engine, QueueSummary } from "../engine/engine.ts";
import type { Subject } from "../peers/fellows/questions.ts";
import { BRIEF_PATIENCE_MS, type Questions } from "../peers/fellows/questions.ts";
import type { Peers } from "../peers/peers.ts";
import type { PeerStatus } from "../peers/status.ts";

/** Where an engine of a cluster runs. */
export interface Hosting {
  readonly url: string;
  readonly epoch: number;
  /** Whether that process stands in for the engine's own. */
  readonly isStandIn: boolean;
}

export interface EngineStatus extends PeerStatus {
  readonly hosting: Hosting | undefined;
}

export interface EngineDrops {
  readonly engine: string;
  readonly counts: DropLog["counts"];
  readonly recent: readonly Drop[];
}

const QUEUES: Subject<undefined, QueueSummary[]> = { name: "queues", patienceMs: BRIEF_PATIENCE_MS };
const STATUS: Subject<undefined, EngineStatus> = { name: "status", patienceMs: BRIEF_PATIENCE_MS };
const DROPS: Subject<undefined, EngineDrops> = { name: "drops", patienceMs: BRIEF_PATIENCE_MS };

/** Enough to leave some for a user who may see only a few addresses. */
const REPORTED_DROPS = 1000;

/** What one engine tells an operator of itself, and of the others of its cluster that are in reach. */
export class Reports {
  readonly #engine: Engine;
  readonly #questions: Questions;

  constructor(engine: Engine, peers: Peers, hosting: Hosting | undefined) {
    const { questions } = peers;
    this.#engine = engine;
    this.#questions = questions;
    questions.answer(QUEUES, (_, answer) => answer(engine.summarizeQueues()));
    questions.answer(STATUS, (_, answer) => answer({ ...peers.status(), hosting }));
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
    const points = new Map(rows.map((row) => [`${row.name}@${row.engine}`, { ...row }]));
    for (const { name, engine, depth } of rows) {
      const point = points.get(name);
      if (point !== undefined) point.depth += depth;
      const isLent = engines.includes(name.slice(bareName(name).length + 1));
      if (point !== undefined || (isLent && depth === 0)) points.delete(`${name}@${engine}`);
    }
    return [...points.values()];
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

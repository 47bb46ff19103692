import { Contents } from "../contents/contents.ts";
import type { Tables, Write } from "../contents/tables.ts";
import { DamagedRecord } from "../damaged-record.ts";
import { bodyIdOf, bodyKey, decodeReference, queueIdOf, sequenceOf } from "../layouts.ts";
import { Damage, LogDamage, type OnDamage } from "../lmdb/reading/damage.ts";
import type { StoreFile } from "../lmdb/reading/store-file.ts";
import { encodeChanges, type LogChange } from "../log/changes.ts";
import { type BodyChoice, CheckedRows, placeholderQueue } from "./checked-rows.ts";
import { IndexTables } from "./index-tables.ts";

const NO_BODIES: BodyChoice = { messages: () => false, bodies: () => false };

/** What a store holds, apart from the bodies. */
export type StoreIndex = Pick<Contents, "queues" | "notes" | "entries">;

export function countMessages(index: StoreIndex, isCounted: (queue: string) => boolean = () => true): number {
  let count = 0;
  for (const { id, name } of index.queues()) if (isCounted(name)) for (const _ of index.entries(id)) count++;
  return count;
}

/** A store at one instant: a checkpoint, and the commits that its log had then. The checkpoint can be read once. */
export class Snapshot {
  readonly folder: string;
  readonly #file: StoreFile;
  readonly #commits: readonly Buffer[];
  readonly #onDamage: OnDamage;

  constructor(folder: string, file: StoreFile, commits: readonly Buffer[], onDamage: OnDamage) {
    this.folder = folder;
    this.#file = file;
    this.#commits = commits;
    this.#onDamage = onDamage;
  }

  /** How many messages the checkpoint should have. */
  get checkpointedCount(): number {
    return this.#file.countOf("entries");
  }

  /** Reads no body. */
  index(): StoreIndex {
    return this.#replay(new IndexTables(this.rows(NO_BODIES)));
  }

  /** Reads and checks everything. */
  check(): StoreIndex {
    return this.replayOnto(new IndexTables(this.rows())).contents;
  }

  /** The checkpoint's rows. */
  rows(choice?: BodyChoice): Iterable<Required<Write>> {
    return new CheckedRows(this.#file, this.#onDamage, choice);
  }

  /** The contents, given tables that have all of `rows`, and how many of the log's messages had lost their bodies. */
  replayOnto(tables: Tables): { readonly contents: Contents; readonly lostCount: number } {
    const contents = this.#replay(tables);
    const repairs = [...this.#repairsTo(contents, tables)];
    contents.apply(encodeChanges(repairs));
    contents.dropUnusedBodies();
    return { contents, lostCount: repairs.filter(({ kind }) => kind === "remove").length };
  }

  #replay(tables: Tables): Contents {
    const contents = new Contents(tables);
    for (const commit of this.#commits) {
      try {
        contents.apply(commit);
      } catch (error) {
        if (!(error instanceof DamagedRecord)) throw error;
        this.#onDamage(new LogDamage("a commit in the log cannot be read"));
      }
    }
    return contents;
  }

  /** A message in the log may rely on a queue or a shared body that damage has taken. */
  *#repairsTo(contents: Contents, tables: Tables): Iterable<LogChange> {
    const puts = [...contents.checkpointWrites()].filter((write): write is Required<Write> => !!write.value);
    const loggedBodies = new Set(puts.flatMap(({ table, key }) => (table === "bodies" ? bodyIdOf(key) : [])));
    const names = new Map(contents.queues().map(({ id, name }) => [id, name]));
    for (const { table, key, value } of puts) {
      if (table !== "entries" && table !== "references") continue;
      const [queueId, sequence] = [queueIdOf(key), sequenceOf(key)];
      if (!names.has(queueId)) {
        this.#onDamage(new Damage(`it has messages of queue ${queueId}, but no such queue`));
        const queue = placeholderQueue(queueId);
        names.set(queueId, queue.name);
        yield { kind: "save-queue", queue };
      }
      const bodyId = table === "references" ? decodeReference(Buffer.from(value)).bodyId : undefined;
      if (bodyId === undefined || loggedBodies.has(bodyId) || tables.has("bodies", bodyKey(bodyId))) continue;
      this.#onDamage(new Damage(`message ${sequence} in ${JSON.stringify(names.get(queueId))} has lost its body`));
      yield { kind: "remove", queueId, sequence };
    }
  }
}

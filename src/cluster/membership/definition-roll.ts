import { isDeepStrictEqual } from "node:util";
import { ClusterError } from "../cluster-error.ts";
import type { ClusterRecord, JoinRequest, SharedDefinitions } from "./cluster-record.ts";
import {
  agreeAt,
  type DefinitionKey,
  differingKeys,
  digestOf,
  type EngineFile,
  keyText,
  ORDERED_SECTION,
  optionsAt,
  overridesFrom,
  readFiles,
  writeFiles,
} from "./definition-files.ts";
import { applyOverrides } from "./definition-overrides.ts";

// A process applies only what its own file has changed since it last ran. An edit applies at once. Any other change
// may be an old file's: a deletion, a file that the cluster has seen before, an engine's first file. That is deferred
// while another engine's file stands for what the cluster has.

/** A process's definitions, as it starts or reloads. */
export type RollRequest = Pick<JoinRequest, "engines" | "definitions" | "redefines" | "problemWith">;

/** What became of a process's definitions, by names such as `queues.orders`. */
export interface RollReport {
  readonly applied: readonly string[];
  /** Changes that apply once the files of `awaited` have them too. */
  readonly deferred: readonly string[];
  readonly awaited: readonly string[];
  /** What its file has had all along, and another has changed since. */
  readonly ignored: readonly string[];
}

type Files = ReadonlyMap<string, EngineFile | undefined>;

const REMEMBERED_FILES = 20;

/** The definitions and files that the record is to have. Throws a `ClusterError` if a new file does not fit the rest. */
export function rollDefinitions(
  clusterRecord: ClusterRecord,
  request: RollRequest,
): Required<Pick<ClusterRecord, "definitions" | "files">> {
  const { engines, definitions: own, redefines, problemWith } = request;
  const { definitions: shared, amendments } = clusterRecord;
  const files = readFiles(clusterRecord.engines, shared, clusterRecord.files);
  const others = without(files, engines);
  const engine = engines[0] as string;
  const last = files.get(engine);
  const digest = digestOf(own);
  const isSeen = [...files.values()].some((file) => file?.digest === digest || file?.earlier.includes(digest));
  const isEdit = redefines || (last !== undefined && !isSeen);
  const changed = differingKeys(own, shared).filter(
    (key) => redefines || !agreeAt(key, own, last?.definitions ?? {}) || last?.deferred.has(keyText(key)),
  );
  const isDue = (key: DefinitionKey): boolean =>
    redefines || (isEdit && optionsAt(own, key) !== null) || objectorsTo(key, own, digest, shared, others).length === 0;
  const due = changed.filter(isDue);

  const merged = (keys: readonly DefinitionKey[]): SharedDefinitions =>
    applyOverrides(shared, overridesFrom(own, keys));
  const problemOf = (keys: readonly DefinitionKey[]): string | undefined =>
    problemWith(merged(keys)) ?? (amendments && problemWith(applyOverrides(merged(keys), amendments)));
  // An edit that turns a queue into an alias is valid only with its deletion. An old file must not keep its process down.
  const choices = isEdit ? [due, changed] : isSeen ? [due, []] : [due];
  const applied = choices.find((keys) => problemOf(keys) === undefined);
  if (applied === undefined) throw conflict(problemOf(changed) ?? (problemOf(due) as string));

  const setsOrder = isEdit || [...others.values()].every((file) => file?.digest === digest);
  const definitions = { ...emptySectionsOf(own), ...(setsOrder ? inOrderOf(own, merged(applied)) : merged(applied)) };
  // A member with no file last ran version 0.1.0, most likely with the definitions that the record has.
  const history = last ? [...last.earlier, last.digest] : files.has(engine) ? [digestOf(shared)] : [];
  const file = {
    digest,
    definitions: own,
    earlier: history.filter((each) => each !== digest).slice(-REMEMBERED_FILES),
    deferred: new Set(changed.map(keyText)),
  };
  for (const name of engines) files.set(name, file);
  return { definitions, files: writeFiles(files, definitions) };
}

export function reportOn(before: SharedDefinitions, after: ClusterRecord, engines: readonly string[]): RollReport {
  const shared = after.definitions;
  const files = readFiles(after.engines, shared, after.files);
  const { definitions: own, digest, deferred } = files.get(engines[0] as string) as EngineFile;
  const others = without(files, engines);
  const differing = differingKeys(own, shared);
  const waiting = differing.filter((key) => deferred.has(keyText(key)));
  return {
    applied: differingKeys(before, shared)
      .filter((key) => agreeAt(key, own, shared))
      .map(keyText),
    deferred: waiting.map(keyText),
    awaited: [...new Set(waiting.flatMap((key) => objectorsTo(key, own, digest, shared, others)))],
    ignored: differing.filter((key) => optionsAt(own, key) !== null && !deferred.has(keyText(key))).map(keyText),
  };
}

/** The other engines whose files stand against giving a name the options that it has in `own`. */
function objectorsTo(
  key: DefinitionKey,
  own: SharedDefinitions,
  digest: string,
  shared: SharedDefinitions,
  others: Files,
): string[] {
  const objects = (file: EngineFile | undefined): boolean => {
    const isDefined = optionsAt(shared, key) !== null;
    // Version 0.1.0 admitted only files that agreed with the cluster.
    if (file === undefined) return isDefined;
    const options = optionsAt(file.definitions, key);
    // Files may differ by process, so one that lacks a name has deleted it only if it replaced this file.
    if (!isDefined) return options === null && file.earlier.includes(digest);
    return optionsAt(own, key) === null ? options !== null : isDeepStrictEqual(options, optionsAt(shared, key));
  };
  return [...others].filter(([, file]) => objects(file)).map(([engine]) => engine);
}

function without(files: Files, engines: readonly string[]): Files {
  return new Map([...files].filter(([engine]) => !engines.includes(engine)));
}

function emptySectionsOf(definitions: SharedDefinitions): SharedDefinitions {
  return Object.fromEntries(Object.keys(definitions).map((section) => [section, {}]));
}

/** The names that `own` has change places among themselves, and those of other files keep theirs. */
function inOrderOf(own: SharedDefinitions, definitions: SharedDefinitions): SharedDefinitions {
  const [entries, wanted = {}] = [definitions[ORDERED_SECTION], own[ORDERED_SECTION]];
  if (entries === undefined) return definitions;
  const inOrder = Object.keys(wanted).filter((name) => Object.hasOwn(entries, name));
  const names = Object.keys(entries).map((name) => (Object.hasOwn(wanted, name) ? (inOrder.shift() as string) : name));
  return { ...definitions, [ORDERED_SECTION]: Object.fromEntries(names.map((name) => [name, entries[name]])) };
}

function conflict(problem: string): ClusterError {
  const cure = "make them agree, or start once with --redefine to replace the cluster's definitions with these";
  return new ClusterError(`This process's definitions conflict with its cluster's: ${problem}; ${cure}.`);
}

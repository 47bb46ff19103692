import { isDeepStrictEqual } from "node:util";
import { crc32 } from "node:zlib";
import type { SharedDefinitions } from "./cluster-record.ts";
import { applyOverrides, type DefinitionOverrides } from "./definition-overrides.ts";

/** A section, and a name in it. */
export type DefinitionKey = readonly [section: string, name: string];

/** The definitions with which an engine's own process was last started or reloaded. */
export interface EngineFile {
  readonly digest: string;
  readonly definitions: SharedDefinitions;
  /** The digests of the files that it had before, the latest last. */
  readonly earlier: readonly string[];
  /** Its changes that have not been applied, as `keyText` writes them. */
  readonly deferred: ReadonlySet<string>;
}

/** The engines' files in the cluster record. */
export interface StoredFiles {
  /** By digest. A file is stored as its differences from the cluster's definitions, so it is empty once it has rolled. */
  readonly differences: Readonly<Record<string, DefinitionOverrides>>;
  readonly engines: Readonly<
    Record<
      string,
      { readonly digest: string; readonly earlier: readonly string[]; readonly deferred: readonly string[] }
    >
  >;
}

/** The first application that fits a client counts. In the other sections the order means nothing. */
export const ORDERED_SECTION = "applications";

/** Such as `queues.orders`. */
export function keyText(key: DefinitionKey): string {
  return key.join(".");
}

/** Null where there is no such definition. */
export function optionsAt(definitions: SharedDefinitions, [section, name]: DefinitionKey): unknown {
  const entries = definitions[section] ?? {};
  return Object.hasOwn(entries, name) ? entries[name] : null;
}

export function agreeAt(key: DefinitionKey, one: SharedDefinitions, other: SharedDefinitions): boolean {
  return isDeepStrictEqual(optionsAt(one, key), optionsAt(other, key));
}

export function differingKeys(one: SharedDefinitions, other: SharedDefinitions): DefinitionKey[] {
  return Object.keys({ ...one, ...other })
    .flatMap((section) => Object.keys({ ...one[section], ...other[section] }).map((name) => [section, name] as const))
    .filter((key) => !agreeAt(key, one, other));
}

/** The overrides that give these keys the options that they have in `source`. */
export function overridesFrom(source: SharedDefinitions, keys: readonly DefinitionKey[]): DefinitionOverrides {
  const entriesIn = (wanted: string): [string, unknown][] =>
    keys.filter(([section]) => section === wanted).map((key) => [key[1], optionsAt(source, key)]);
  const sections = new Set(keys.map(([section]) => section));
  return Object.fromEntries(Array.from(sections, (section) => [section, Object.fromEntries(entriesIn(section))]));
}

/** The same for files that mean the same. It tells files apart, and guards nothing. */
export function digestOf(definitions: SharedDefinitions): string {
  const sorted = (_: string, value: unknown): unknown =>
    value === null || typeof value !== "object" || Array.isArray(value)
      ? value
      : Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1));
  const text = JSON.stringify([definitions, Object.keys(definitions[ORDERED_SECTION] ?? {})], sorted);
  return `${crc32(text).toString(36)}-${text.length.toString(36)}`;
}

/** By member. One that has not started since version 0.1.0 has no file, and one that has left has no entry. */
export function readFiles(
  members: readonly string[],
  shared: SharedDefinitions,
  { differences, engines }: StoredFiles = { differences: {}, engines: {} },
): Map<string, EngineFile | undefined> {
  const byDigest = new Map(
    Object.entries(differences).map(([digest, overrides]) => [digest, applyOverrides(shared, overrides)]),
  );
  const files = new Map(
    Object.entries(engines).map(([engine, { digest, earlier, deferred }]) => [
      engine,
      { digest, earlier, deferred: new Set(deferred), definitions: byDigest.get(digest) ?? shared },
    ]),
  );
  return new Map(members.map((engine) => [engine, files.get(engine)]));
}

export function writeFiles(files: ReadonlyMap<string, EngineFile | undefined>, shared: SharedDefinitions): StoredFiles {
  const known = [...files].flatMap(([engine, file]) => (file ? [{ engine, ...file }] : []));
  const byDigest = new Map(known.map(({ digest, definitions }) => [digest, definitions]));
  const keys = new Map(Array.from(byDigest, ([digest, definitions]) => [digest, differingKeys(definitions, shared)]));
  const keysOf = (digest: string): DefinitionKey[] => keys.get(digest) ?? [];
  return {
    differences: Object.fromEntries(
      Array.from(byDigest, ([digest, definitions]) => [digest, overridesFrom(definitions, keysOf(digest))]),
    ),
    engines: Object.fromEntries(
      known.map(({ engine, digest, earlier, deferred }) => {
        const differing = keysOf(digest).map(keyText);
        return [engine, { digest, earlier, deferred: differing.filter((key) => deferred.has(key)) }];
      }),
    ),
  };
}

import type { FieldPaths, SameFields } from "../../base/json-format.ts";
import type { SchemaOf } from "../../base/schema.ts";
import { anything, count, exactly, listOf, mapOf, oneOf, optional, record, text } from "../../base/schema.ts";
import { homeTable } from "../../engine/index.ts";
import { REMOVAL_STEPS } from "../removal/removal.ts";

const sections = mapOf(mapOf(anything));

/** Checked first, so that a newer format is not taken for damage. */
export const versioned = record({ "format": count });

export const storedClusterRecord = record({
  "format": count,
  "edition": count,
  "id": text,
  "secret": text,
  "engines": listOf(text),
  "definitions": optional(sections),
  "amendments": optional(sections),
  "files": optional(
    record({
      "differences": mapOf(sections),
      "engines": mapOf(record({ "digest": text, "earlier": listOf(text), "deferred": listOf(text) })),
    }),
  ),
  "homes": optional(homeTable),
  "removals": optional(
    listOf(
      record({
        "engine": text,
        "step": oneOf(...REMOVAL_STEPS),
        "successor": optional(text),
        "epoch": optional(count),
      }),
    ),
  ),
  "requiresLogins": optional(exactly(true)),
});

/** Compiles only while the live type has exactly the stored fields. */
export const writeClusterRecord: <Live>(clusterRecord: Live & SameAsStored<FieldPaths<Live>>) => string =
  JSON.stringify;

type StoredPaths = FieldPaths<SchemaOf<typeof storedClusterRecord>>;
type SameAsStored<Paths> = SameFields<Paths> extends SameFields<StoredPaths> ? unknown : never;

import { flag, listOf, optional, record, type SchemaOf, text } from "../../base/schema.ts";
import { parse } from "./parse.ts";

/**
 * The subscribers to `topic`, in that run of `engine`, were unreachable for so long that they missed a persistent
 * message.
 */
export const gap = record({ "id": text, "engine": text, "run": text, "topic": text });
const advert = record({
  "name": text,
  /** Lasts as long as the engine's store, and tells two engines of one name apart. */
  "identity": text,
  /** The boot id: new at each start. A "run" of an engine is the time from one start to the next. */
  "run": text,
  /** The engines on the way from the one that advertises it, ending with itself. Empty for the advertiser. */
  "path": listOf(text),
  /** The publications of this engine that subscribers on other engines have missed. */
  "gaps": optional(listOf(gap)),
  /** Within a cluster, the members to which it has no link of its own. */
  "unlinked": optional(listOf(text)),
  /** Sent only within a cluster. It is newer than the cluster's key-value store, and available while that is down. */
  "whereabouts": optional(
    record({ "url": text, "takesClients": flag, "isDraining": flag, "isShortOfMemory": optional(flag) }),
  ),
});
const adverts = listOf(advert);

export type Gap = SchemaOf<typeof gap>;
export type Advert = SchemaOf<typeof advert>;
export type EngineIdentity = Pick<Advert, "name" | "identity" | "run">;
export type MemberStatus = NonNullable<Advert["whereabouts"]>;

export function writeAdverts(table: readonly Advert[]): string {
  return JSON.stringify(table);
}

export function readAdverts(json: string): readonly Advert[] {
  return parse(json, adverts, "a table of engines");
}

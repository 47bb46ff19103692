import { listOf, optional, record, text } from "../../base/schema.ts";
import { quote } from "../../base/text.ts";
import { parseStored } from "../../store/damaged-record.ts";
import { type Interest, interest } from "./interest-messages.ts";

/** The note with this engine's own identity, as plain text. */
export const IDENTITY_KEY = "identity";
export const KNOWN_ENGINE_PREFIX = "engine:";

/** What is remembered of another engine, so that its messages can be queued while no path leads to it. */
export interface LastKnownRoute {
  readonly lastHop?: string | undefined;
  readonly run?: string | undefined;
}

const storedRoute = record({
  "lastHop": optional(text),
  "run": optional(text),
  /** Written only by version 0.1.0. */
  "interests": optional(listOf(interest)),
});

export function readLastKnownRoute(
  engine: string,
  note: string,
): LastKnownRoute & { readonly interests: readonly Interest[] | undefined } {
  const { lastHop, run, interests } = parseStored(note, storedRoute, `the note on engine ${quote(engine)}`);
  return { lastHop, run, interests };
}

export function writeLastKnownRoute({ lastHop, run }: LastKnownRoute): string {
  return JSON.stringify({ "lastHop": lastHop, "run": run });
}

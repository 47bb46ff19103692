import { SelectorError } from "./error.ts";
import { evaluate } from "./evaluate.ts";
import type { Fields } from "./fields.ts";
import type { IndexKey } from "./index-key.ts";
import { Lookup } from "./lookup.ts";
import { parse } from "./parser.ts";

const MAX_CHARACTERS = 1_000_000;

export interface Selector {
  readonly text: string;
  matches(fields: Fields): boolean;
  /**
   * Set when the selector is only `=`, IN and OR on one field. Every matching message has the `indexKey` of that
   * field among `keys`, which has no duplicates. The reverse need not hold: `matches` stays the judge.
   */
  readonly index: { readonly field: string; readonly keys: readonly IndexKey[] } | undefined;
}

/** Compiles a JMS message selector, or throws a SelectorError. A blank text means no selector. */
export function parseSelector(text: string): Selector | undefined {
  if (isTooLong(text)) throw new SelectorError(MAX_CHARACTERS + 1, `at most ${MAX_CHARACTERS} characters`, "more");
  if (text.trim() === "") return undefined;

  const tree = parse(text);
  const lookup = Lookup.of(tree);
  if (lookup === undefined) return { text, index: undefined, matches: (fields) => evaluate(tree, fields) === true };
  return {
    text,
    index: { field: lookup.field, keys: lookup.keys() },
    matches: (fields) => lookup.has(fields.field(lookup.field)),
  };
}

// A character is one or two UTF-16 units, so most texts need no counting.
function isTooLong(text: string): boolean {
  if (text.length <= MAX_CHARACTERS) return false;
  return text.length > 2 * MAX_CHARACTERS || [...text].length > MAX_CHARACTERS;
}

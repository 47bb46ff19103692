import type { Edit } from "./variants.ts";

// An input that has several parts has a mark between them, and no sizes, so that a mutation can add or drop any one.

export const MARK = Buffer.from("\xfd|\xfd", "latin1");
/** For the parts of a part. */
export const INNER_MARK = Buffer.from("\xfc|\xfc", "latin1");

export function joinParts(parts: Buffer[], mark = MARK) {
  return Buffer.concat(parts.flatMap((part) => [part, mark]));
}

export function splitParts(input: Buffer, mark = MARK) {
  const parts: Buffer[] = [];
  for (let at = 0; at < input.length; ) {
    const found = input.indexOf(mark, at);
    const end = found < 0 ? input.length : found;
    if (end > at) parts.push(input.subarray(at, end));
    at = end + mark.length;
  }
  return parts;
}

/** Edits one part, or now and then moves, repeats or drops it. */
export function editingParts(edit: Edit): Edit {
  return (input, random) => {
    const parts = splitParts(input);
    if (parts.length === 0) return input;
    const at = random.between(0, parts.length - 1);
    const part = parts[at];
    if (random.chance(0.8)) return joinParts(parts.with(at, edit(part, random)));
    if (random.chance(0.6)) parts.splice(at, 1);
    if (random.chance(0.7)) parts.splice(random.between(0, parts.length), 0, part);
    return joinParts(parts);
  };
}

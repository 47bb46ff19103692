const ANY_CHARACTER = -1;
const ANY_RUN = -2;

/** Code points to match literally, mixed with the two wildcards. */
export type LikePattern = readonly number[];

/** Returns undefined if the pattern ends on an escape that has nothing to escape. */
export function compileLike(text: string, escapeCharacter: string | undefined): LikePattern | undefined {
  const pattern: number[] = [];
  let escaped = false;
  for (const character of text) {
    if (escaped) pattern.push(codePointAt(character, 0));
    else if (character !== escapeCharacter) pattern.push(meaningOf(character));
    escaped = !escaped && character === escapeCharacter;
  }
  return escaped ? undefined : pattern;
}

/**
 * On a mismatch only the latest `%` takes another character: whatever an earlier one could absorb, it can too.
 * That bounds the work by the product of the two lengths.
 */
export function matchesLike(pattern: LikePattern, text: string): boolean {
  let step = 0;
  let offset = 0;
  let stepAfterRun: number | undefined;
  let runEnd = 0;
  while (offset < text.length) {
    const wanted = pattern[step];
    if (wanted === ANY_RUN) {
      if (++step === pattern.length) return true;
      stepAfterRun = step;
      runEnd = offset;
    } else if (wanted === ANY_CHARACTER || wanted === codePointAt(text, offset)) {
      step++;
      offset = afterCharacter(text, offset);
    } else if (stepAfterRun !== undefined) {
      runEnd = afterCharacter(text, runEnd);
      step = stepAfterRun;
      offset = runEnd;
    } else {
      return false;
    }
  }
  while (pattern[step] === ANY_RUN) step++;
  return step === pattern.length;
}

function meaningOf(character: string): number {
  if (character === "%") return ANY_RUN;
  return character === "_" ? ANY_CHARACTER : codePointAt(character, 0);
}

function afterCharacter(text: string, offset: number): number {
  return offset + (codePointAt(text, offset) > 0xffff ? 2 : 1);
}

function codePointAt(text: string, offset: number): number {
  return text.codePointAt(offset) ?? Number.NaN;
}

/** The candidate that `typed` is most likely a misspelling of, if any is close. */
export function suggest(typed: string, candidates: readonly string[]): string | undefined {
  const word = letters(typed);
  const [nearest] = candidates
    .map((candidate) => ({ candidate, edits: editDistance(word, letters(candidate)) }))
    .sort((a, b) => a.edits - b.edits);
  if (nearest && nearest.edits <= Math.max(1, word.length / 3)) return nearest.candidate;
  // Too many edits for a slip, but perhaps cut short or drawn out: "discard", "dataDir".
  const related = candidates.filter((candidate) => sharesStem(word, letters(candidate)));
  return related.length === 1 ? related[0] : undefined;
}

function letters(text: string): string {
  return text.toLowerCase().replace(/[-_ ]/g, "");
}

function sharesStem(a: string, b: string): boolean {
  return a.length >= 3 && (a.startsWith(b) || b.startsWith(a));
}

/** How many insertions, deletions, replacements and swaps of neighbours turn one word into the other. */
function editDistance(a: string, b: string): number {
  const table: number[][] = [];
  const between = (i: number, j: number): number => table[i]?.[j] ?? Infinity;
  for (let i = 0; i <= a.length; i++) {
    const row = [i];
    table.push(row);
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        between(i - 1, j) + 1,
        between(i, j - 1) + 1,
        between(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? between(i - 2, j - 2) + 1 : Infinity,
      );
    }
  }
  return between(a.length, b.length);
}

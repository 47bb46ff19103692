export const UNDELIVERED = "$sys.undelivered";
export const TEMPORARY_PREFIX = "$TMP$.";

const MAX_NAME_LENGTH = 255;

/** What is wrong with an engine's name, if anything. */
export function engineNameProblem(name: string): string | undefined {
  return /[.@]/.test(name) ? 'an engine name holds no "." or "@"' : textProblem(name);
}

/** What is wrong with the name of an ordinary queue, if anything. */
export function queueNameProblem(name: string): string | undefined {
  if (isPattern(name)) return 'a queue name holds no segment "*" or ">"';
  return queuePatternProblem(name);
}

/** What is wrong with a queue name in which `*` may stand for one segment and `>` for the rest, if anything. */
export function queuePatternProblem(pattern: string): string | undefined {
  if (pattern.includes("@")) return 'a queue name holds no "@"';
  if (pattern.startsWith("$sys.") || pattern.startsWith(TEMPORARY_PREFIX)) {
    return `names that start with "$sys." or "${TEMPORARY_PREFIX}" belong to the broker`;
  }
  if (pattern.split(".").slice(0, -1).includes(">")) return '">" can only be the last segment';
  return textProblem(pattern);
}

export function isPattern(name: string): boolean {
  return name.split(".").some((segment) => segment === "*" || segment === ">");
}

export function matchesPattern(pattern: string, name: string): boolean {
  const wanted = pattern.split(".");
  const given = name.split(".");
  const fits = wanted.at(-1) === ">" ? given.length >= wanted.length : given.length === wanted.length;
  return fits && wanted.every((segment, index) => segment === "*" || segment === ">" || segment === given[index]);
}

function textProblem(name: string): string | undefined {
  if (name === "") return "a name cannot be empty";
  if (name.length > MAX_NAME_LENGTH) return `a name has at most ${MAX_NAME_LENGTH} characters`;
  return /\p{Cc}/u.test(name) ? "a name holds no control characters" : undefined;
}

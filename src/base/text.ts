const MAX_KEPT_LENGTH = 300;

/** The start of a text that a client chose, for keeping. */
export function shorten(text: string): string {
  // A slice alone would keep the whole of the original in memory.
  return text.length <= MAX_KEPT_LENGTH ? text : Buffer.from(text.slice(0, MAX_KEPT_LENGTH)).toString();
}

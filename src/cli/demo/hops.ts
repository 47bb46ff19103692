import { write } from "../output.ts";

export function hop(from: string, to: string, what: string): Promise<void> {
  return write(`  ${abridge(from).padEnd(18)} → ${abridge(to).padEnd(18)}  ${abridge(what)}\n`);
}

/** Ids are long, and their first four digits tell them apart. */
function abridge(text: string): string {
  return text.replace(/\b([0-9a-f]{4})[0-9a-f-]{28,40}\b/g, "$1…");
}

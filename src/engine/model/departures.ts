import type { Declarations } from "./settings.ts";

/** The engines that have been removed from a cluster, and the one that is about to be. */
export interface Departures {
  /** It takes no more messages, so those for it wait in their outboxes. */
  readonly closed: string | undefined;
  /** For each removed engine, the engine that its name now stands for. */
  readonly successors: ReadonlyMap<string, string>;
}

export const NO_DEPARTURES: Departures = { closed: undefined, successors: new Map() };

/** The declarations with each removed engine replaced by its successor. */
export function withSuccessors(declared: Declarations, { successors }: Departures, self: string): Declarations {
  if (successors.size === 0) return declared;
  const current = (engine: string): string => successors.get(engine) ?? engine;
  const replaced = <Options extends { readonly engines?: readonly string[] | undefined }>(
    entries: ReadonlyMap<string, Options>,
  ): Map<string, Options> =>
    new Map(
      Array.from(entries, ([name, options]) => [
        name,
        options.engines ? { ...options, engines: options.engines.map(current) } : options,
      ]),
    );
  const queues = replaced(declared.queues);
  const homes = new Map<string, string>();
  for (const [pattern, home] of declared.homes) {
    if (current(home) === self) queues.set(pattern, { ...queues.get(pattern), engines: [self] });
    else homes.set(pattern, current(home));
  }
  return { ...declared, queues, homes, aliases: replaced(declared.aliases) };
}

/** The configuration cannot be used. The message has one line for each problem, written for the operator. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";

  constructor(problems: readonly string[], options?: ErrorOptions) {
    super(problems.join("\n"), options);
  }
}

/** Something wrong with a key or its value. An empty path means the configuration as a whole. */
export interface Problem {
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

/** For example `queues."pricing.>".expiry: expected a duration…`. */
export function describeProblem({ path, message }: Problem): string {
  const keys = path.map(String).map((key) => (/^[\p{L}\p{N}_-]+$/u.test(key) ? key : JSON.stringify(key)));
  return keys.length === 0 ? message : `${keys.join(".")}: ${message}`;
}

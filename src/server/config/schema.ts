import { isIP } from "node:net";
import { z } from "zod";
import { parseDuration, parseSize } from "../../base/units.ts";
import { engineNameProblem, queuePatternProblem, UNDELIVERED } from "../../engine/names.ts";
import type { Problem } from "./config-error.ts";
import type { BrokerOptions, QueueOptions } from "./options.ts";
import { suggest } from "./suggest.ts";
import { amount, choice, limit, list, mapping, parseInteger, text, trueOrFalse } from "./values.ts";

/** Has a schema for each option and no others, so that the compiler keeps the interfaces and the schemas in step. */
type SchemasFor<Options> = { [Key in keyof Required<Options>]: z.ZodType<Options[Key]> };

// Node fires a timer at once if it is set for 2^31 ms or more, which is not quite 25 days.
const MAX_DELAY_MS = 24 * 24 * 60 * 60 * 1000;

const delay = amount("a duration from 0 to 24d, such as 30s", parseDuration, 0, MAX_DELAY_MS);
const port = amount("a port from 0 to 65535", parseInteger, 0, 65_535);

const undeliveredSchemas = {
  expiry: limit("a duration above 0, such as 5m", parseDuration),
  maxMessages: limit("a whole number above 0, such as 10000", parseInteger),
  maxBytes: limit("a size above 0, such as 64 MiB", parseSize),
};

const queueSchemas = {
  ...undeliveredSchemas,
  replyExpiry: choice(["own", "inherit"]),
  noResponder: choice(["wait", "reject"]),
  overflow: choice(["reject", "discard-old", "block"]),
  maxDeliveries: amount("a whole number above 0", parseInteger, 1, Infinity),
  redeliveryDelay: delay,
} satisfies SchemasFor<QueueOptions>;

const queueMapping = mapping("queue options, such as { expiry: 5m }");
const queueOptions = queueMapping.pipe(z.strictObject(queueSchemas).partial());
const undeliveredOptions = queueMapping.pipe(z.strictObject(undeliveredSchemas).partial());

export type CheckedQueueOptions = z.output<typeof queueOptions>;

// Not z.record, which gives every key the same schema and drops a queue that is called __proto__.
const queues = mapping('queue names, each followed by ":" and any options')
  .nullable()
  .transform((given, context) => {
    const checked = Object.entries(given ?? {}).map(([name, options]): [string, CheckedQueueOptions] => {
      const nameProblem = name === UNDELIVERED ? undefined : queuePatternProblem(name);
      if (nameProblem) context.addIssue({ code: "custom", path: [name], message: nameProblem });
      const { data, error } = (name === UNDELIVERED ? undeliveredOptions : queueOptions).safeParse(options ?? {});
      for (const issue of error?.issues ?? []) context.addIssue({ ...issue, path: [name, ...issue.path] });
      return [name, data ?? {}];
    });
    return Object.fromEntries(checked);
  });

const brokerSchemas = {
  name: text("a name", () => true).superRefine((name, context) => {
    const problem = engineNameProblem(name);
    if (problem) context.addIssue(problem);
  }),
  host: text("a host name or IP address alone, such as 127.0.0.1", (host) => isIP(host) > 0 || /^[\w.-]+$/.test(host)),
  port,
  httpPort: port,
  data: text("the path of a folder", (path) => path.trim() !== "" && !/\p{Cc}/u.test(path)),
  memory: trueOrFalse,
  autoCreate: trueOrFalse,
  replyGrace: delay,
  maxMessageSize: amount("a size from 1 byte to 1 GiB, such as 64 MiB", parseSize, 1, 1024 ** 3),
  idleTimeout: amount("a duration up to 24d, such as 60s, or 0 for no limit", parseDuration, 0, MAX_DELAY_MS),
  logLevel: choice(["trace", "debug", "info", "warn", "error", "fatal", "silent"]),
  queues,
} satisfies SchemasFor<BrokerOptions>;

const brokerOptions = mapping('settings, such as "port: 5672"')
  .pipe(z.strictObject(brokerSchemas).partial())
  .refine(({ data, memory }) => data === undefined || !memory, {
    path: ["data"],
    error: "a broker with memory: true has no data folder; remove one of the two",
  });

/** Options with every duration and size as a number, and no defaults filled in. They are valid options themselves. */
export type CheckedOptions = z.output<typeof brokerOptions>;

export function checkOptions(given: unknown): { options: CheckedOptions } | { problems: Problem[] } {
  const result = brokerOptions.safeParse(given ?? {});
  return result.success ? { options: result.data } : { problems: result.error.issues.flatMap(problemsIn) };
}

function problemsIn(issue: z.core.$ZodIssue): Problem[] {
  if (issue.code !== "unrecognized_keys") return [issue];
  return issue.keys.map((key) => ({ path: [...issue.path, key], message: unknownKey(key, issue.path) }));
}

function unknownKey(key: string, parent: readonly PropertyKey[]): string {
  const inQueue = parent.length > 0;
  const isQueueOption = Object.hasOwn(queueSchemas, key);
  if (isQueueOption && !inQueue) return "this is a queue option; put it under a name or pattern in queues";

  const queueKeys = Object.keys(parent.at(-1) === UNDELIVERED ? undeliveredSchemas : queueSchemas);
  const known = inQueue ? queueKeys : Object.keys(brokerSchemas);
  if (isQueueOption) return `this queue takes only ${list(known, "and")}`;
  const likely = suggest(key, known);
  return likely ? `unknown key; did you mean ${likely}?` : `unknown key; the keys here are ${list(known, "and")}`;
}

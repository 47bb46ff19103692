import { z } from "zod";
import { asTopicAddress } from "../../amqp/message/conventions.ts";
import type { AmendableSection } from "../../cluster/amendments.ts";
import { quote } from "../../engine/refusal.ts";
import type { Api, Backend } from "../api.ts";
import { spokesman } from "../engines.ts";
import { HttpError, unlessRefused } from "../failures.ts";
import type { Caller } from "../login.ts";
import { answers, text, values } from "./schemas.ts";

const section = z.record(text, z.unknown().describe("Options, as in the configuration file"));
const definitions = z.object({ queues: section, topics: section, aliases: section, applications: section });
const params = z.object({ name: text });
const response = answers(definitions);

type Definitions = z.output<typeof definitions>;

export function definitionRoutes(app: Api, backend: Backend): void {
  const shownTo = ({ sees }: Caller): Definitions => {
    const { queues = {}, topics = {}, aliases = {}, applications = {} } = backend.definitions.current();
    return {
      queues: only(queues, sees),
      topics: only(topics, (name) => sees(asTopicAddress(name))),
      aliases: only(aliases, sees),
      applications,
    };
  };

  const change = async (
    caller: Caller,
    kind: AmendableSection,
    name: string,
    options?: object,
  ): Promise<Definitions> => {
    caller.mustAdminister(name, "changing a definition");
    const reports = spokesman(backend);
    if (kind === "aliases") {
      for (const alias of [backend.definitions.current().aliases?.[name], options]) {
        const { queue } = Object(alias);
        if (typeof queue === "string") caller.mustAdminister(queue, "changing an alias");
      }
      const hidden = options && (await reports.queues(name)).find((point) => point.name === name && point.depth > 0);
      if (hidden)
        throw new HttpError(409, `queue ${quote(name)} holds messages, which an alias of its name would hide`);
    }
    unlessRefused(await backend.definitions.change(kind, name, options));
    return shownTo(caller);
  };

  app.get("/api/definitions", { schema: { summary: "The definitions in force", response } }, async ({ caller }) =>
    shownTo(caller),
  );

  for (const [kind, noun] of [
    ["queues", "a queue"],
    ["aliases", "an alias"],
  ] as const) {
    const url = `/api/definitions/${kind}/:name`;
    const body = values.describe(`The options of ${noun}, as in the configuration file`);
    app.put(
      url,
      { schema: { summary: `Defines ${noun}, or replaces its options`, params, body, response } },
      (request) => change(request.caller, kind, request.params.name, request.body),
    );
    app.delete(
      url,
      { schema: { summary: `Deletes the definition of ${noun}, and no message`, params, response } },
      (request) => change(request.caller, kind, request.params.name),
    );
  }
}

function only(entries: Record<string, unknown>, isShown: (name: string) => boolean): Record<string, unknown> {
  return Object.fromEntries(Object.entries(entries).filter(([name]) => isShown(name)));
}

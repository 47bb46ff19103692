import { textOf } from "../../amqp/codec/values.ts";
import type { OpenFields } from "../../amqp/connection/connection.ts";
import { Condition } from "../../amqp/errors.ts";
import { Capability } from "../../amqp/frames/capabilities.ts";
import { type AmqpError, amqpError } from "../../amqp/frames/outcomes.ts";
import type { Open } from "../../amqp/frames/performatives.ts";
import { engineNameProblem } from "../../engine/names.ts";
import { quote } from "../../engine/refusal.ts";
import type { Identity } from "../atlas.ts";

const IDENTITY = "homeward:identity";
const RUN = "homeward:run";

export function greetingOf({ name, identity, run }: Identity): OpenFields {
  return {
    containerId: name,
    offeredCapabilities: [Capability.peer],
    desiredCapabilities: [Capability.peer],
    properties: new Map([
      [IDENTITY, identity],
      [RUN, run],
    ]),
  };
}

export function isGreeting(open: Open): boolean {
  return open.desiredCapabilities?.includes(Capability.peer) ?? false;
}

/** Who is at the other end, or why there can be no link to it. */
export function readGreeting(open: Open, self: Identity): Identity | AmqpError {
  const name = open.containerId;
  const [identity, run] = [textOf(open.properties?.get(IDENTITY)), textOf(open.properties?.get(RUN))];
  if (!isGreeting(open) || identity === undefined || run === undefined || engineNameProblem(name)) {
    return amqpError(Condition.notImplemented, `${quote(name)} is not a Homeward engine`);
  }
  if (run === self.run) return amqpError(Condition.nameClash, `the route leads back to this engine, ${quote(name)}`);
  return name === self.name ? nameClash(name) : { name, identity, run };
}

export function nameClash(name: string): AmqpError {
  return amqpError(Condition.nameClash, `name clash: two different engines are both called ${quote(name)}; rename one`);
}

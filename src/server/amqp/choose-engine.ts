import { Condition } from "../../amqp/errors.ts";
import type { AmqpError } from "../../amqp/frames/outcomes.ts";
import { amqpError } from "../../amqp/frames/outcomes.ts";
import { redirect, targetIn } from "../../amqp/frames/targeting.ts";
import { quote } from "../../engine/refusal.ts";
import { parseEndpoint } from "../../io/endpoints.ts";
import type { HostedEngine } from "../hosting/hosted-engine.ts";
import type { Premises } from "../hosting/premises.ts";

/** The engine that is to serve a client, or the error that sends it elsewhere. `own` is that of the port. */
export function chooseEngine(hostname: string | undefined, own: string, premises: Premises): HostedEngine | AmqpError {
  const target = targetIn(hostname, (name) => premises.knows(name));
  if (target !== undefined) {
    const { engine, isRequired } = target;
    const [here, url] = [premises.engines.get(engine), premises.engines.get(own)?.peers.whereaboutsOf(engine)?.url];
    if (here !== undefined && (isRequired || here.objection === undefined)) return here;
    if (here === undefined && url !== undefined)
      return redirectTo(url, hostname, `engine ${quote(engine)} is at ${url}`);
    if (isRequired && premises.knows(engine)) return notRunning(engine);
    if (isRequired) return amqpError(Condition.notFound, `there is no engine ${quote(engine)} in this cluster`);
  }
  return premises.engines.get(own) ?? notRunning(own);
}

export function notRunning(engine: string): AmqpError {
  return amqpError(Condition.connectionForced, `engine ${quote(engine)} is not running here now`);
}

export function redirectTo(url: string, hostname: string | undefined, why: string): AmqpError {
  const { host, port, tls } = parseEndpoint(url, {});
  return redirect({ scheme: tls ? "amqps" : "amqp", host, port }, hostname, why);
}

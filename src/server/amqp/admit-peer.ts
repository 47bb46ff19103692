import type { Connection } from "../../amqp/connection/connection.ts";
import { Condition } from "../../amqp/errors.ts";
import { type AmqpError, amqpError } from "../../amqp/frames/outcomes.ts";
import type { Open } from "../../amqp/frames/performatives.ts";
import { quote } from "../../engine/refusal.ts";
import type { Neighbour } from "../../peers/links/neighbour.ts";
import type { ServingOptions } from "./client-connection.ts";

/** Hands a connection from another engine to the peers, if its user may speak for that engine. */
export function admitPeer(
  connection: Connection,
  open: Open,
  user: string | undefined,
  { peers, authenticator }: ServingOptions,
): Neighbour | AmqpError {
  if (authenticator === undefined) return peers.routes.accept(connection, open, undefined);
  const permissions = authenticator.permissionsOf(user ?? "");
  const refuse = (why: string): AmqpError =>
    amqpError(Condition.unauthorizedAccess, `the credential was refused: user "${user}" ${why}`);
  if (!permissions?.allowSomewhere("route")) return refuse("has no route permission");
  const engine = authenticator.engineOf(user ?? "") ?? "";
  if (engine !== open.containerId) return refuse(`is for engine ${quote(engine)}, not ${quote(open.containerId)}`);
  return peers.routes.accept(connection, open, permissions);
}

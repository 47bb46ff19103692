import type { FastifyReply, FastifyRequest } from "fastify";
import type { Permissions } from "../engine/access/permissions.ts";

export type LogIn = (user: string, password: string, host: string) => Promise<Permissions | "refused" | "busy">;

/** Which addresses a request's user may be shown. */
export type Sight = (address: string) => boolean;

/** Checks HTTP Basic credentials (RFC 7617). Without a result, the request has been answered. */
export async function authorize(
  logIn: LogIn | undefined,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<Sight | undefined> {
  if (logIn === undefined) return () => true;
  const [, encoded] = /^Basic +(\S+)$/i.exec(request.headers.authorization ?? "") ?? [];
  const [user = "", ...password] = Buffer.from(encoded ?? "", "base64")
    .toString()
    .split(":");
  const result = encoded === undefined ? "refused" : await logIn(user, password.join(":"), request.ip);
  if (result === "busy") {
    reply.code(429).send({ error: "too many logins are waiting; try again soon" });
  } else if (result === "refused") {
    reply.code(401).header("www-authenticate", 'Basic realm="Homeward", charset="UTF-8"');
    reply.send({ error: "this needs a user and its password" });
  } else if (!result.allowSomewhere("admin")) {
    reply.code(403).send({ error: `user "${user}" has no admin permission` });
  } else {
    return (address) => result.allow("admin", address);
  }
  return undefined;
}

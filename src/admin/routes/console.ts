import { readdir, readFile } from "node:fs/promises";
import { extname } from "node:path";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { authorize, type LogIn } from "../login.ts";

/** By way of the package's root, so that it is found from src/ as well as from dist/. */
const BUILT = new URL("../../../dist/console/", import.meta.url);

const CONTENT_TYPES = new Map([
  [".html", "text/html; charset=utf-8"],
  [".js", "text/javascript; charset=utf-8"],
  [".css", "text/css; charset=utf-8"],
  [".svg", "image/svg+xml"],
]);

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // The browser then refuses to parse any string as markup, should the page ever try.
  "require-trusted-types-for 'script'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
};

/** Serves the console's page and assets, behind the same login as the API. */
export function addConsole(app: FastifyInstance, logIn: LogIn | undefined): void {
  let files: Promise<Map<string, Buffer>> | undefined;

  const serve = async (name: string, request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> => {
    if ((await authorize(logIn, request, reply)) === undefined) return reply;
    files ??= readBuilt();
    const content = (await files).get(name);
    if (content === undefined) return reply.code(404).send({ error: "the console has no such file" });
    // An asset's name holds a hash of its content.
    const caching = name === "index.html" ? "no-store" : "private, max-age=31536000, immutable";
    return reply
      .headers({ ...HEADERS, "cache-control": caching })
      .type(CONTENT_TYPES.get(extname(name)) ?? "application/octet-stream")
      .send(content);
  };

  const unlisted = { schema: { hide: true } };
  app.get("/", unlisted, (request, reply) => serve("index.html", request, reply));
  app.get<{ Params: { name: string } }>("/assets/:name", unlisted, (request, reply) =>
    serve(`assets/${request.params.name}`, request, reply),
  );
}

/** Read once and looked up by name, so that no request ever names a path on disk. */
async function readBuilt(): Promise<Map<string, Buffer>> {
  const names = ["index.html", ...(await readdir(new URL("assets/", BUILT))).map((name) => `assets/${name}`)];
  return new Map(await Promise.all(names.map(async (name) => [name, await readFile(new URL(name, BUILT))] as const)));
}

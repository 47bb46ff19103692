import { randomBytes, scrypt, timingSafeEqual } from "node:crypto";

// scrypt, in the PHC string format. The cost is one of OWASP's recommended settings, which takes 32 MiB.

interface Cost {
  readonly ln: number;
  readonly r: number;
  readonly p: number;
}

const COST: Cost = { ln: 15, r: 8, p: 3 };
const KEY_BYTES = 32;
const FORMAT = /^\$scrypt\$ln=(1[0-7]|[1-9]),r=([1-8]),p=([1-9])\$([A-Za-z0-9+/]{16,})\$([A-Za-z0-9+/]{43})$/;

/** No password has this hash. Checking against it takes as long as against a real one. */
export const DECOY_HASH = format(COST, Buffer.alloc(16), Buffer.alloc(KEY_BYTES));

export function isPasswordHash(text: string): boolean {
  return FORMAT.test(text);
}

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16);
  return format(COST, salt, await derive(password, salt, COST));
}

export async function verifyPassword(password: string, hash: string): Promise<boolean> {
  const [, ln, r, p, salt = "", key = ""] = FORMAT.exec(hash) ?? [];
  const derived = await derive(password, Buffer.from(salt, "base64"), { ln: Number(ln), r: Number(r), p: Number(p) });
  return timingSafeEqual(derived, Buffer.from(key, "base64"));
}

/** Runs on a worker thread. An accent is the same letter however a keyboard composed it (RFC 8265). */
function derive(password: string, salt: Buffer, { ln, r, p }: Cost): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const options = { N: 2 ** ln, r, p, maxmem: 256 * 1024 ** 2 };
    scrypt(password.normalize(), salt, KEY_BYTES, options, (error, key) => (error ? reject(error) : resolve(key)));
  });
}

function format({ ln, r, p }: Cost, salt: Buffer, key: Buffer): string {
  const unpadded = (bytes: Buffer): string => bytes.toString("base64").replaceAll("=", "");
  return `$scrypt$ln=${ln},r=${r},p=${p}$${unpadded(salt)}$${unpadded(key)}`;
}

import { createHash } from "node:crypto";

export interface StreamName {
  readonly name: string;
  readonly subject: string;
}

/** NATS's tools take a stream that is named in this way for a key-value bucket. Keys go after the subject. */
export function bucketOf(cluster: string): StreamName {
  const bucket = `homeward-${tokenOf(cluster)}`;
  return { name: `KV_${bucket}`, subject: `$KV.${bucket}` };
}

export function streamOf(cluster: string, engine: string): StreamName {
  const token = tokenOf(`${cluster} ${engine}`);
  return { name: `homeward-${token}`, subject: `homeward.store.${token}` };
}

export function reserveStreamOf(cluster: string): StreamName {
  const token = tokenOf(cluster);
  return { name: `homeward_reserve-${token}`, subject: `homeward.reserve.${token}` };
}

/**
 * Any text as a part of a subject or of a stream's name, which is also a folder's name on a disk that may ignore case.
 * The start is for people, and the digest tells texts apart.
 */
export function tokenOf(text: string): string {
  const digest = createHash("sha256").update(text).digest("hex").slice(0, 16);
  return `${text.replace(/[^\w-]+/g, "-").slice(0, 48)}-${digest}`;
}

export function storeDescription(cluster: string, engine: string): string {
  return `The store of engine ${engine} in the Homeward cluster ${cluster}`;
}

/** By a stream's description, because its name does not tell cluster `a` from cluster `a-b`. */
export function isStoreOf(cluster: string, description = ""): boolean {
  return description.startsWith("The store of engine ") && description.endsWith(` in the Homeward cluster ${cluster}`);
}

import { constants } from "node:os";

type SystemError = Error & { code?: string | number };

const PROBLEMS: Record<string, string> = {
  ENOSPC: "the disk is full",
  EDQUOT: "the disk is full, as far as this user's quota goes",
  EFBIG: "the disk is full, as far as the limit on a file's size goes",
  // LMDB reports a short write as EIO, which is how a full disk most often shows.
  EIO: "the disk is full or failing",
};

/** Node gives an error's name as its code, and LMDB its number. */
export function errorNameOf({ code }: SystemError): string {
  return Object.entries(constants.errno).find(([, number]) => number === code)?.[0] ?? String(code);
}

/** Words a failed write for the sender whose message is refused. */
export function explainWriteFailure(cause: SystemError): Error {
  const problem = PROBLEMS[errorNameOf(cause)];
  return problem === undefined ? cause : Object.assign(new Error(problem, { cause }), { code: cause.code });
}

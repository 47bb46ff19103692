import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const TOOLS = process.env.BENCH_TOOLS ?? fileURLToPath(new URL("../tools", import.meta.url));

/** The path of a program in the tools' folder. If it is not there, `installer` is run with the arguments for that folder. */
export function installed(program, installer, argumentsFor) {
  const path = join(TOOLS, program);
  if (!existsSync(path)) {
    console.error(`Installing ${program} in ${TOOLS}, with ${installer}`);
    execFileSync(installer, argumentsFor(TOOLS), { stdio: "inherit", env: { ...process.env, GOBIN: TOOLS } });
  }
  return path;
}

import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";

/** Jazzer's build of libFuzzer needs this, and its package has no source. Debian 12 has 2.36. */
const MIN_GLIBC = "2.38";

/** The command for a Node that can load libFuzzer. On an older Linux it runs on conda-forge's glibc, kept in `folder`. */
export function nodeCommand(folder) {
  const glibc = process.report.getReport().header.glibcVersionRuntime;
  if (glibc === undefined || glibc.localeCompare(MIN_GLIBC, "en", { numeric: true }) >= 0) return [process.execPath];

  const libraries = join(folder, "x86_64-conda-linux-gnu/sysroot/lib64");
  if (!existsSync(libraries)) {
    console.log(`The fuzzer needs glibc ${MIN_GLIBC}, and this system has ${glibc}. Fetching it with micromamba.`);
    const packages = [`sysroot_linux-64>=${MIN_GLIBC}`, "libstdcxx"];
    execFileSync("micromamba", ["create", "-qy", "-p", folder, "-c", "conda-forge", ...packages], { stdio: "inherit" });
  }
  const path = `${libraries}:${join(folder, "lib")}`;
  return [join(libraries, "ld-linux-x86-64.so.2"), "--library-path", path, process.execPath];
}

// Runs Maven on this folder's project, with the arguments given, or says what to install.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const pom = fileURLToPath(new URL("pom.xml", import.meta.url));
const { error, status } = spawnSync(
  "mvn",
  ["--batch-mode", "--no-transfer-progress", "-f", pom, ...process.argv.slice(2)],
  {
    stdio: "inherit",
  },
);
if (error)
  console.error(
    `cannot run mvn (${error.code}): install Maven and a JDK, 17 or later (apt-get install maven default-jdk-headless)`,
  );
process.exitCode = status ?? 1;

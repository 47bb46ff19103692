// The leader of the process group that main.mjs makes.
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { runnerImport } from "vite";

process.on("disconnect", () => process.kill(-process.pid, "SIGKILL"));
process.on("uncaughtException", (error) => {
  console.error("The campaign could not be completed:", error);
  process.exit(2);
});
const [options] = await once(process, "message");
// Node 20 does not run TypeScript.
const { module } = await runnerImport(fileURLToPath(new URL("campaign.ts", import.meta.url)));
process.exit((await module.runCampaign(options)) ? 0 : 1);

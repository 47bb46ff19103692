import { Command } from "commander";

export function demoCommand(): Command {
  return new Command("demo")
    .description("play the request/reply patterns, a route and a cluster, on brokers in this process")
    .action(demo);
}

async function demo(): Promise<void> {
  // The other commands start faster without the server's code.
  const [{ playPatterns }, { playRoute }, { playCluster }, { playRace }] = await Promise.all([
    import("../demo/patterns.ts"),
    import("../demo/route.ts"),
    import("../demo/cluster.ts"),
    import("../demo/race.ts"),
  ]);
  await playPatterns();
  await playRoute();
  await playCluster();
  await playRace();
}

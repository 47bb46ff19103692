import { Command, Option } from "commander";
import type { BrokerOptions } from "../../server/index.ts";
import { wholeNumber } from "../options.ts";
import { interrupted } from "../signals.ts";

type StartFlags = Pick<BrokerOptions, "name" | "host" | "port" | "httpPort" | "data" | "memory" | "logLevel"> & {
  readonly config?: string;
};

export function startCommand(): Command {
  return new Command("start")
    .description("run a broker until SIGINT or SIGTERM")
    .option("-c, --config <file>", "a YAML file of settings, which flags override")
    .option("--name <name>", "the engine's name (default: A)")
    .option("--host <address>", "where to listen (default: 127.0.0.1)")
    .option("--port <port>", "for AMQP; 0 picks a free one (default: 5672)", wholeNumber(0, 65535))
    .option("--http-port <port>", "for HTTP; 0 picks a free one (default: 8161)", wholeNumber(0, 65535))
    .option("--data <folder>", "where persistent messages are kept (default: ./homeward-data)")
    .addOption(new Option("--memory", "store nothing").conflicts("data"))
    .option("--log-level <level>", "debug, info, warn, error or silent (default: info)")
    .action(start);
}

async function start({ config, ...flags }: StartFlags): Promise<void> {
  const stop = interrupted();
  // The other commands start faster without the server's code.
  const [{ startBroker }, { readConfigFile }] = await Promise.all([
    import("../../server/index.ts"),
    import("../../server/config/index.ts"),
  ]);
  const { data, memory, ...file } = config === undefined ? {} : await readConfigFile(config);
  const storage = flags.data !== undefined || flags.memory ? {} : { data, memory };
  await using _broker = await startBroker({ logLevel: "info", ...file, ...storage, ...flags });
  await stop;
}

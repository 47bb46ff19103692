import { Command } from "commander";
import { dataOption } from "../options.ts";
import { messagesCounted, note, printable, write } from "../output.ts";

interface BackupFlags {
  readonly data: string;
  readonly salvage?: boolean;
}

export function backupCommand(): Command {
  return new Command("backup")
    .description("copy a data folder, even while its broker runs")
    .argument("<target>", "a folder to create, on which a broker can be started")
    .addOption(dataOption())
    .option("--salvage", "leave out what is damaged, and list it")
    .action(backup);
}

async function backup(target: string, { data, salvage }: BackupFlags): Promise<void> {
  // The other commands start faster without the server's code.
  const { backUp } = await import("../../server/hosting/backup.ts");
  const { messages, expected } = await backUp(data, target, salvage ? listDamage() : undefined);
  const share = messages < expected ? `${messages} of ${messagesCounted(expected)}` : messagesCounted(messages);
  await write(`Copied ${share} to ${printable(target)}.\n`);
}

function listDamage(): (damage: Error) => void {
  let previous = "";
  return ({ message }) => {
    if (message !== previous) note(`Damage: ${message}.`);
    previous = message;
  };
}

import { parseStored } from "../../store/damaged-record.ts";
import type { Definitions } from "../model/definitions.ts";
import { homeTable } from "../model/home-table.ts";
import type { Metadata } from "./metadata.ts";

const KEY = "homes";

/** For the engines of one process, whose cluster record is in memory: each keeps the home table in its own store. */
export function storeHomes(definitions: Definitions, metadata: Metadata): void {
  const note = metadata.get(KEY);
  if (note !== undefined) definitions.replaceHomes(parseStored(note, homeTable, "the table of homes"));
  const save = (): void => metadata.set(KEY, JSON.stringify(definitions.homes.table));
  if (definitions.homes.table.version > 0) save();
  definitions.watchHomes(save);
}

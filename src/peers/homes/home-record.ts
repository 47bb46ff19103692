import type { HomeTable } from "../../engine/index.ts";

/** The home table in the cluster record. Whoever supplies this also applies each newer table to the definitions. */
export interface HomeRecord {
  /** Records a table, unless one of its version or a later one is there. Calls back once the latest is applied. */
  write(table: HomeTable, done: (isWritten: boolean) => void): void;
  /** Reads the record soon, since another engine has a newer table. */
  refresh(): void;
}

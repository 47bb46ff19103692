import { existsSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { PRIVATE_MODE, syncFolderSync } from "../data-folder.ts";
import type { Flag } from "../store.ts";

/** An empty file, which takes no block of the disk. */
export class FileFlag implements Flag {
  isRaised: boolean;
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
    this.isRaised = existsSync(path);
  }

  raise(): boolean {
    this.isRaised ||= succeeds(() => {
      writeFileSync(this.#path, "", { flush: true, mode: PRIVATE_MODE });
      syncFolderSync(dirname(this.#path));
    });
    return this.isRaised;
  }

  lower(): void {
    this.isRaised &&= !succeeds(() => rmSync(this.#path, { force: true }));
  }
}

function succeeds(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

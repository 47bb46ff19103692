import type { AmendableSection } from "../cluster/amendments.ts";
import type { SharedDefinitions } from "../cluster/charter.ts";
import type { Refusal } from "../engine/refusal.ts";

/** The definitions in force, in the shape of the configuration file. */
export interface DefinitionsPort {
  current(): SharedDefinitions;
  /** Without options it deletes the definition. Resolves once that is stored, and the engines in reach follow it. */
  change(section: AmendableSection, name: string, options: object | undefined): Promise<Refusal | undefined>;
}

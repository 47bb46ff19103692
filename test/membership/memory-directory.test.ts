import { MemoryDirectory } from "../../src/cluster/memory-directory.ts";
import { directoryContract } from "./directory-contract.ts";

directoryContract(async () => new MemoryDirectory());

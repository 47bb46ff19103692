import { createHmac, randomUUID } from "node:crypto";
import type { EnginePorts } from "../../engine/engine.ts";
import type { Sign } from "../../engine/temporary/deeds.ts";
import { systemClock } from "../../io/system-clock.ts";
import type { Log } from "../log.ts";

export function nonce(): string {
  return randomUUID().replaceAll("-", "");
}

export function signerOf(key: string): Sign {
  return (text) => createHmac("sha256", key).update(text).digest("hex");
}

export function systemPorts(log: Log): Pick<EnginePorts, "clock" | "nonce" | "onStoreFailure"> {
  return {
    clock: systemClock,
    nonce,
    onStoreFailure: (err) => log.error({ err }, "a commit failed, so its persistent messages were refused"),
  };
}

import { randomUUID } from "node:crypto";
import type { EnginePorts } from "../../engine/engine.ts";
import { systemClock } from "../../io/system-clock.ts";
import type { Log } from "../log.ts";

export function nonce(): string {
  return randomUUID().replaceAll("-", "");
}

export function systemPorts(log: Log): Pick<EnginePorts, "clock" | "nonce" | "onStoreFailure"> {
  return {
    clock: systemClock,
    nonce,
    onStoreFailure: (err) => log.error({ err }, "a commit failed, so its persistent messages were refused"),
  };
}

import type { World } from "../world.ts";

/**
 * Whether an engine may have ended before it could store a step of its clock. Its next run then cannot tell the step from
 * the time that it was down. Nor can a stand-in, whose machine has another clock.
 */
export function mayHaveMissedStep({ history, scenario }: World) {
  const commitsMayHang = scenario.faults.includes("stores") || scenario.faults.includes("disks");
  const storedWithinMs = commitsMayHang ? Infinity : 4 * scenario.maxLatencyMs;
  const hadStandIn = history.faults.some(({ kind }) => kind === "stand-in");
  return history.faults
    .filter(({ kind }) => kind.startsWith("clock-"))
    .some(
      (step) =>
        hadStandIn ||
        history.deaths.some(
          ({ target, atMs }) => target === step.target && atMs >= step.atMs && atMs <= step.atMs + storedWithinMs,
        ),
    );
}

export function* nothingExpiresEarly(world: World) {
  const { history } = world;
  const isExcused = mayHaveMissedStep(world);
  for (const message of history.sent.values()) {
    if (message.ttlMs === undefined || (message.durable && isExcused)) continue;
    for (const { reason, atMs } of world.drops.get(message.id) ?? []) {
      if (reason === "expired" && atMs < message.atMs + message.ttlMs) yield ["expired early", message];
    }
  }
}

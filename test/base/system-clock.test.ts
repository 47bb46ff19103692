import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { systemClock } from "../../src/io/system-clock.ts";

const DAY_MS = 86_400_000;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("a delay too long for one of Node's timers is still waited out", () => {
  const action = vi.fn();
  systemClock.after(60 * DAY_MS, action);
  vi.advanceTimersByTime(60 * DAY_MS - 1);
  expect(action).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(action).toHaveBeenCalledOnce();
});

test("such a timer can be cancelled at any stage", () => {
  const timer = systemClock.after(60 * DAY_MS, () => {});
  vi.advanceTimersByTime(30 * DAY_MS);
  timer.cancel();
  expect(vi.getTimerCount()).toBe(0);
});

import { expect, onTestFinished, test, vi } from "vitest";
import { createLog } from "../../src/server/log.ts";

test("a client's id cannot steer the terminal through the log", () => {
  const { isTTY } = process.stdout;
  const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  onTestFinished(() => {
    write.mockRestore();
    process.stdout.isTTY = isTTY;
  });
  process.stdout.isTTY = true;
  createLog("info").info({ clientId: "shop\u009b2J\x1b[2J\u202e" }, "link refused");
  expect(write.mock.calls).toEqual([[expect.stringContaining('{"clientId":"shop\\u009b2J\\u001b[2J\\u202e"}')]]);
});

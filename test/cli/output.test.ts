import { expect, onTestFinished, test, vi } from "vitest";
import { printTable } from "../../src/cli/output.ts";

test("a name in a table cannot forge a row or a column, or turn the line around", async () => {
  const write = vi.spyOn(process.stdout, "write").mockImplementation((_, done) => done());
  onTestFinished(() => write.mockRestore());
  await printTable([["a\nb\tc\r\u2028\u202e\u061c\x1b", 1]]);
  expect(write.mock.calls[0][0]).toBe("a\\x0ab\\x09c\\x0d\\u2028\\u202e\\u061c\\x1b  1\n");
});

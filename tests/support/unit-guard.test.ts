import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fakeProgram } from "../browsers/fake.js";
import { runCli } from "./cli.js";
import { tempDir } from "./temp.js";

test("a browser is refused and noted even when a command that a unit test runs starts it", async () => {
  using dir = tempDir();
  const browser = fakeProgram(dir.file("chromium.exe"), "exit 0");
  // With a list of its own, this refusal does not fail the test.
  const env = { PSP_BROWSER_PATH: browser, TEST_REFUSED: dir.file("refused") };
  expect((await runCli(["doctor"], { env })).all).toContain("A unit test may not start");
  expect(readFileSync(dir.file("refused"), "utf8")).toBe(`${browser}\n`);
});

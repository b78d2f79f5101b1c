import { expect, test } from "vitest";
import { compile } from "../support/compile.js";

test("programs written against each release still compile", () => {
  expect(compile("tests/compatibility/programs")).toMatchObject({ stdout: "", status: 0 });
});

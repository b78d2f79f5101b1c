import { expect, test } from "vitest";
import { compile } from "../support/compile.js";

test("the converters' types fit Playwright's and CDP's own", () => {
  expect(compile("tests/formats/types")).toMatchObject({ stdout: "", status: 0 });
});

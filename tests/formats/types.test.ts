import { expect, test } from "vitest";
import { compile } from "../support/compile.js";

test("the types of the converters and of a target fit the frameworks' own", () => {
  expect(compile("tests/formats/types")).toMatchObject({ stdout: "", status: 0 });
});

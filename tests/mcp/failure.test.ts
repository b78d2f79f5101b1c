import { expect, test } from "vitest";
import { PspError } from "../../src/base/errors.js";
import { fromFailure, toFailure } from "../../src/checkout/shared/messages.js";
import { describeFailure } from "../../src/mcp/tools/failure.js";
import { StateKeptError } from "../../src/store/errors.js";

const kept = new StateKeptError("lease_lost", "It was not saved.", "Store the kept file.");

test.each([
  { from: "this process", error: kept },
  { from: "a shared browser's process", error: fromFailure(JSON.parse(JSON.stringify(toFailure(kept)))) },
])("an agent is told how the person can recover a state kept by $from", ({ error }) => {
  expect(describeFailure(error)).toBe(
    "It was not saved. [lease_lost]\nNext: Call session_load again.\nFor the person: Store the kept file.",
  );
});

test("any other fix that is meant for a person is left out, whatever its words", () => {
  const error = new PspError("lease_lost", "It was not saved.", "Run `psp import`.");
  expect(describeFailure(error)).toBe("It was not saved. [lease_lost]\nNext: Call session_load again.");
});

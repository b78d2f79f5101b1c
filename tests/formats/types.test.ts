import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

test("the converters' types fit Playwright's and CDP's own", () => {
  const args = [path("../../node_modules/typescript/bin/tsc"), "-p", path("types")];
  expect(spawnSync(process.execPath, args, { encoding: "utf8", timeout: 100_000 })).toMatchObject({
    stdout: "",
    status: 0,
  });
});

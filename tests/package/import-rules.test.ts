import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";

const ALLOWED = {
  "src/base/low.ts": "",
  "src/store/high.ts": 'import "../base/low.js";',
  "src/store/remote/inner.ts": 'import "../high.js";',
  "ui/live/fine.tsx": 'import "../../src/base/low.js"; export const view = <p />;',
};
const REFUSED = {
  "src/base/types.ts": 'import type { High } from "../store/high.js";',
  "src/base/dynamic.ts":
    'export async function load() { await using high = await import("../store/high.js"); }',
  "src/base/again.ts": 'export * from "../store/high.js";',
  "src/viewer/same-row.ts": 'import "../store/high.js";',
  "src/store/own-subfolder.ts": 'import "./remote/inner.js";',
  "src/store/postgres/sibling.ts": 'import "../remote/inner.js";',
  "src/unlisted/new.ts": 'import "../base/low.js";',
  "src/base/cycle-a.ts": 'import type { B } from "./cycle-b.js";',
  "ui/live/store.tsx": 'import type { High } from "../../src/store/high.js"; export const view = <p />;',
};

test("the lint refuses each kind of import that breaks the layout, and no other", () => {
  using project = tempDir();
  const files = { ...ALLOWED, ...REFUSED, "src/base/cycle-b.ts": 'import "./cycle-a.js";' };
  for (const [path, source] of Object.entries(files)) {
    mkdirSync(dirname(project.file(path)), { recursive: true });
    writeFileSync(project.file(path), source);
  }
  const cruiser = resolve("node_modules/dependency-cruiser/bin/dependency-cruise.mjs");
  const args = [cruiser, "src", "ui", "--config", resolve(".dependency-cruiser.cjs")];
  const { status, stdout } = spawnSync(process.execPath, args, {
    cwd: project.path,
    encoding: "utf8",
    env: { ...process.env, FORCE_COLOR: undefined, NO_COLOR: "1" },
  });
  expect(stdout.match(/(?<=: )\S+(?= →)/g)?.sort()).toEqual(Object.keys(REFUSED).sort());
  expect(status).toBeGreaterThan(0);
});

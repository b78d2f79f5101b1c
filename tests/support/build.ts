import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { buildCode, root } from "../../scripts/build/code.mjs";
import { buildUi } from "../../scripts/build/ui.mjs";

/** Each test run gets a fresh build of its own, so it never runs a stale or half-written one. */
export default async function setup() {
  await mkdir(join(root, ".cache"), { recursive: true });
  const out = await mkdtemp(join(root, ".cache", "build-"));
  process.env.TEST_BUILD = out;
  await Promise.all([buildCode(out), buildUi(out)]);
  return () => rm(out, { recursive: true, force: true });
}

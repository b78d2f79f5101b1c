import { execFileSync } from "node:child_process";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { buildCode, root } from "./build/code.mjs";
import { buildUi } from "./build/ui.mjs";

const dist = join(root, "dist");
await rm(dist, { recursive: true, force: true });
await Promise.all([buildCode(dist), buildUi(dist)]);

// Declarations only: `npm run typecheck` is the check.
const flags = ["--noEmit", "false", "--noCheck", "--declaration", "--emitDeclarationOnly"];
execFileSync(
  process.execPath,
  [join(root, "node_modules/typescript/bin/tsc"), "-p", root, ...flags, "--outDir", join(dist, "types")],
  { stdio: "inherit" },
);

// Type-checks electron/ against Electron's own types. Its package fetches the binary only when first run.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { buildPageScript, root } from "./build/code.mjs";
import { ensureDependencies } from "./setup/dependencies.mjs";

const folder = join(root, "electron");
ensureDependencies(folder);
await buildPageScript();
const tsc = join(root, "node_modules/typescript/bin/tsc");
process.exitCode = spawnSync(process.execPath, [tsc, "-p", folder], { stdio: "inherit" }).status ?? 1;

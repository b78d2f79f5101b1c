// Gets a machine that has only Node ready for `npm test`, `npm run demo` or `npm run bench`.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ensureBrowser } from "./setup/browser.mjs";
import { ensureDependencies } from "./setup/dependencies.mjs";
import { ensureGitea } from "./setup/gitea.mjs";
import { ensureNewerNode } from "./setup/node.mjs";
import { packageManager } from "./setup/packages.mjs";
import { ensurePrograms } from "./setup/programs.mjs";
import { run, SetupError, say } from "./setup/run.mjs";
import { ensureHeadlessShell } from "./setup/shell.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));

async function setUp(purpose) {
  if (!["test", "demo", "bench"].includes(purpose)) {
    throw new SetupError("Usage: node scripts/setup.mjs <test|demo|bench>");
  }
  ensureDependencies(root);
  run(process.execPath, [join(root, "scripts/build.mjs")], { cwd: root });

  const { tsImport } = await import("tsx/esm/api");
  const { finderFor } = await tsImport("./setup/finder.ts", import.meta.url);
  const finder = finderFor(process.env);
  const packages = packageManager(finder);
  await ensureBrowser(finder, packages);
  if (purpose === "bench") ensurePrograms(finder, packages, ["postgresql"]);
  if (purpose !== "test") return;

  ensurePrograms(finder, packages);
  await ensureHeadlessShell(finder, packages);
  ensureNewerNode(finder);
  ensureGitea(finder);
  const peers = join(root, "tests/peers");
  if (existsSync(join(peers, "package.json"))) ensureDependencies(peers);
}

try {
  await setUp(process.argv[2]);
} catch (error) {
  if (!(error instanceof SetupError) && error.name !== "PspError") throw error;
  say([error.message, error.fix].filter(Boolean).join(" "));
  process.exitCode = 1;
}
// A download that ran out of time would keep the process alive.
process.exit();

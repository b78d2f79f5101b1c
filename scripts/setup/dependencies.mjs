import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { run, say } from "./run.mjs";

/** Installs a package's dependencies, unless they were installed after its lock file last changed. */
export function ensureDependencies(folder) {
  const changed = (file) => statSync(join(folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const [installed, locked] = [changed("node_modules/.package-lock.json"), changed("package-lock.json")];
  if (installed > 0 && installed >= locked) return;

  say(`Installing the npm dependencies of ${folder}`);
  npm([locked ? "ci" : "install", "--include=dev"], folder);
}

export function npm(command, folder) {
  const args = [...command, "--no-audit", "--no-fund"];
  mkdirSync(folder, { recursive: true });
  // On Windows npm is a batch file, which only a shell can start.
  if (process.platform === "win32") run(`npm ${args.join(" ")}`, [], { cwd: folder, shell: true });
  else run("npm", args, { cwd: folder });
}

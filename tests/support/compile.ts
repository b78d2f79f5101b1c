import { spawnSync } from "node:child_process";

/** Type-checks the project in a folder. */
export function compile(folder: string) {
  const args = ["node_modules/typescript/bin/tsc", "-p", folder];
  return spawnSync(process.execPath, args, { encoding: "utf8", timeout: 100_000 });
}

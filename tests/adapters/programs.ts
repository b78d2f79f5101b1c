import { type ExecFileOptions, execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { findNewerNode } from "../../scripts/setup/node.mjs";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const PEER_MODULES = join(root, "tests/peers/node_modules");
// Without one, only the tests that start it fail, and under this name.
export const PEER_NODE = findNewerNode() ?? "missing-node-24";

/** What the program printed. It is not waited for in a blocking way, since the test's own servers must answer it. */
export function run(program: string, args: string[], options: ExecFileOptions = {}) {
  return new Promise<string>((resolve, reject) => {
    execFile(program, args, { timeout: 110_000, ...options, encoding: "utf8" }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
  });
}

import { type ExecFileOptions, execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const PEER_MODULES = join(root, "tests/peers/node_modules");
export const PEER_NODE = join(PEER_MODULES, "node/bin", process.platform === "win32" ? "node.exe" : "node");

/** What the program printed. It is not waited for in a blocking way, since the test's own servers must answer it. */
export function run(program: string, args: string[], options: ExecFileOptions = {}) {
  return new Promise<string>((resolve, reject) => {
    execFile(program, args, { timeout: 110_000, ...options, encoding: "utf8" }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
  });
}

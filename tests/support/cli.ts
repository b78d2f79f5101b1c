import { spawn } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const build = process.env.TEST_BUILD as string;

export const CLI_PATH = join(build, "cli/main.cjs");

/** The built library, for scripts that run in another process. */
export const libraryUrl = (entry = "index") => pathToFileURL(join(build, "lib", `${entry}.js`)).href;

export interface CliOptions {
  env?: Record<string, string | undefined>;
  cwd?: string;
  input?: string | Buffer;
  /** A command to run the CLI under, such as `unshare`. */
  under?: string[];
}

/** The environment without the PSP settings of whoever runs the tests, bar their choice of browser. */
export function testEnv(extra: CliOptions["env"] = {}) {
  const kept = Object.entries(process.env).filter(([name]) => !/^PSP_(?!BROWSER_PATH)/.test(name));
  return { ...Object.fromEntries(kept), PSP_HOME: join(build, "home"), ...extra };
}

/** Starts the built `psp` command. `done` settles when it has exited. */
export function startCli(args: string[], { env, cwd, input, under = [] }: CliOptions = {}) {
  const [program, ...rest] = [...under, process.execPath, CLI_PATH, ...args];
  const child = spawn(program, rest, { cwd, env: testEnv(env) });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  // A command that fails early never reads its input.
  child.stdin.on("error", () => {}).end(input);
  const done = new Promise<number | null>((resolve, reject) =>
    child.on("close", resolve).on("error", reject),
  ).then((status) => ({
    status,
    ...output,
    all: output.stdout + output.stderr,
    json: () => JSON.parse(output.stdout),
  }));
  return { child, output, done };
}

export const runCli = (args: string[], options?: CliOptions) => startCli(args, options).done;

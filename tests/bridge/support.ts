import { spawn } from "node:child_process";
import { once } from "node:events";
import { readlinkSync } from "node:fs";
import { join } from "node:path";
import type { BridgeReady } from "../../src/bridge/bridge.js";
import { type AcquireOptions, acquireBrowser } from "../../src/operations/acquire-browser.js";
import { readSettings } from "../../src/system/settings.js";
import { type CliOptions, startCli, testEnv } from "../support/cli.js";
import { waitFor } from "../support/wait.js";

/** Runs `psp bridge` on a free port, and waits until it has said that it is ready. */
export async function startBridge(args: string[], options: CliOptions) {
  const run = startCli(["bridge", "--port", "0", "--json", ...args], options);
  await Promise.race([
    once(run.child.stdout, "data", { signal: AbortSignal.timeout(90_000) }),
    run.done.then(({ all }) => Promise.reject(new Error(`The bridge ended:\n${all}`))),
  ]);
  if ("error" in JSON.parse(run.output.stdout)) throw new Error((await run.done).stderr);
  const ready: BridgeReady = JSON.parse(run.output.stdout);
  const stop = (signal: NodeJS.Signals = "SIGTERM") => {
    run.child.kill(signal);
    // A bridge that has frozen must fail its test, and not outlive it.
    const timer = setTimeout(() => run.child.kill("SIGKILL"), 60_000);
    return run.done.finally(() => clearTimeout(timer));
  };
  return {
    ...run,
    ...ready,
    cdpUrl: `${ready.url}/?token=${ready.token}`,
    /** For a job on this machine. */
    nearEnv: { ...ready.env, PSP_HOST_BROWSER_BRIDGE_URL: ready.url },
    logged: (text: string) => waitFor(`"${text}" in the log`, () => run.output.stderr.includes(text)),
    stop,
    [Symbol.asyncDispose]: async () => void (await stop()),
  };
}

export type Bridge = Awaited<ReturnType<typeof startBridge>>;

/** `acquireBrowser` as a program with these variables would get it. */
export const acquire = (env: CliOptions["env"], options: AcquireOptions = {}) =>
  acquireBrowser(options, { settings: readSettings(testEnv(env)) });

/** The process of the browser that has this profile open. */
export const browserPid = (profile: string) =>
  Number(/\d+$/.exec(readlinkSync(join(profile, "SingletonLock")))![0]);

export function startProgram([program, ...args]: string[], env: CliOptions["env"] = {}) {
  const child = spawn(program, args, { env: testEnv(env) });
  const output = { text: "" };
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (chunk) => {
      output.text += chunk;
    });
  const done = once(child, "close").then(([status]) => ({ status, text: output.text }));
  return {
    child,
    output,
    done,
    printed: (pattern: RegExp) =>
      waitFor(`${pattern} from ${program}`, () => pattern.exec(output.text), 60_000).catch((cause) => {
        throw new Error(output.text, { cause });
      }),
    async [Symbol.asyncDispose]() {
      child.kill();
      await done;
    },
  };
}

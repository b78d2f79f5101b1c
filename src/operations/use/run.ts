import { basename } from "node:path";
import { PspError } from "../../base/errors.js";
import type { Report } from "../../base/report.js";
import { type ChildOptions, runChild } from "../../system/child.js";
import type { Environment } from "../../system/settings.js";
import { openRunChannel, type RunChannel } from "../job/run-channel.js";
import { RunLog } from "../job/run-log.js";
import { useOverBridge } from "../job/session.js";
import { chooseBridge } from "../job/sources.js";
import { programEnv } from "../live/program-env.js";
import type { Host } from "../options.js";
import type { SessionAccess, SessionChoice, SessionInUse, UseRequest } from "./options.js";
import { useSession } from "./use.js";

export interface RunRequest extends UseRequest, Pick<ChildOptions, "stdio"> {
  onReport?: (report: Report) => void;
}

export interface Ran {
  name: string;
  /** The command's own exit status. */
  status: number;
  /** Why the state was not written back. */
  problem?: PspError;
}

/** Runs a program in a session. However it ends, the state is checked and saved, and a server is told. */
export async function runCommand(
  choice: SessionChoice,
  command: string[],
  request: RunRequest,
  host: Host,
): Promise<Ran> {
  const log = new RunLog({ name: jobName(command), onNotice: request.onNotice }, host.settings);
  try {
    const use = await acquire(choice, request, log, host);
    const { failure, ...ran } = await runIn(use, command, request, log, host);
    await log.end(failure ?? ran.problem);
    return ran;
  } catch (error) {
    await log.end(error);
    throw error;
  }
}

/** By the rules of `acquireBrowser`: the bridge if one is configured, and never a fall-back from it. */
async function acquire(
  choice: SessionChoice,
  request: RunRequest,
  log: RunLog,
  host: Host,
): Promise<SessionInUse> {
  const bridge = request.stateFile ? undefined : await chooseBridge(request, host.settings, log.warn);
  const use = await (bridge
    ? useOverBridge(bridge, choice, request, host)
    : useSession(choice, request, host));
  log.acquired(bridge ? "bridge" : use.cdpUrl ? "local" : undefined, use.name);
  return use;
}

async function runIn(
  use: SessionInUse,
  [program = "", ...args]: string[],
  request: RunRequest,
  log: RunLog,
  { settings }: Host,
): Promise<Ran & { failure?: PspError }> {
  let status: number;
  let channel: RunChannel | undefined;
  const finish = async (): Promise<PspError | undefined> => {
    await channel?.close();
    return use.finish().then(
      () => undefined,
      (error: unknown) => (error instanceof PspError ? error : Promise.reject(error)),
    );
  };
  try {
    request.onReport?.(use.report);
    if (settings.serverUrl && use.cdpUrl) channel = await openRunChannel(use.cdpUrl, log);
    // Without the lease, the program would be a second jar spending the same token.
    const signal = AbortSignal.any([use.signal, ...(request.signal ? [request.signal] : [])]);
    ({ status } = await runChild(program, args, {
      env: childEnv(settings.env, { ...use, cdpUrl: channel?.cdpUrl ?? use.cdpUrl }),
      stdio: request.stdio,
      signal,
    }));
  } catch (error) {
    const problem = await finish();
    if (problem) request.onNotice?.(problem.message);
    throw error;
  }
  const failure = status === 0 ? undefined : (channel?.failure() ?? exitedWith(status));
  return { name: use.name, status, failure, problem: await finish() };
}

function childEnv(
  env: Environment,
  { name, cdpUrl, debuggerAddress, storageState }: SessionAccess,
): Environment {
  // A program is given its login, and needs no key to those in a bridge's profile.
  const isNeeded = (variable: string): boolean =>
    !/^(PSP|PDPP)_HOST_BRIDGE_TOKEN$/i.test(variable) &&
    !(cdpUrl && /^(PSP|PDPP)_HOST_BROWSER_BRIDGE_/i.test(variable));
  return {
    ...Object.fromEntries(Object.entries(programEnv(env)).filter(([variable]) => isNeeded(variable))),
    PSP_SESSION: name,
    PSP_CDP_URL: cdpUrl,
    PSP_DEBUGGER_ADDRESS: debuggerAddress,
    PSP_STORAGE_STATE: storageState,
  };
}

/** The program and its script. Any other argument may be a secret. */
function jobName([program = "", first = ""]: string[]): string {
  const script = /^[^-\s][^\s=]*\.([cm]?[jt]s|py|rb|sh)$/.test(first) ? ` ${basename(first)}` : "";
  return basename(program) + script;
}

function exitedWith(status: number): PspError {
  return new PspError(
    "command_failed",
    `The program exited with status ${status}.`,
    "See the job's own output.",
  );
}

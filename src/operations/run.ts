import { basename } from "node:path";
import type { AppContext } from "../app/context.js";
import { PspError } from "../base/errors.js";
import type { Report } from "../base/report.js";
import type { SessionAccess, SessionChoice, SessionInUse, UseRequest } from "../checkout/options.js";
import { useOverBridge } from "../checkout/over-bridge.js";
import { connectBrowser, type RunningBrowser } from "../driver/cdp/running-browser.js";
import { listenGateway } from "../gateway/listen.js";
import { chooseBridge } from "../providers/job-sources.js";
import { type RunChannel, runChannel } from "../runs/run-channel.js";
import { RunLog } from "../runs/run-log.js";
import { type ChildOptions, runChild } from "../system/child.js";
import { programEnv } from "../system/program-env.js";
import type { Environment } from "../system/settings.js";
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
  app: AppContext,
): Promise<Ran> {
  const log = new RunLog({ name: jobName(command), onNotice: request.onNotice }, app.settings);
  try {
    const channel = app.settings.serverUrl ? runChannel(log) : undefined;
    const use = await acquire(choice, { ...request, stages: channel?.stages }, log, app);
    const { failure, ...ran } = await runIn(use, command, request, channel, app);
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
  app: AppContext,
): Promise<SessionInUse> {
  const bridge = request.stateFile ? undefined : await chooseBridge(request, app.settings, log.warn);
  const use = await (bridge ? useOverBridge(bridge, choice, request, app) : useSession(choice, request, app));
  log.acquired(bridge ? "bridge" : use.cdpUrl ? "local" : undefined, use.name);
  return use;
}

async function runIn(
  use: SessionInUse,
  [program = "", ...args]: string[],
  request: RunRequest,
  channel: RunChannel | undefined,
  { settings }: AppContext,
): Promise<Ran & { failure?: PspError }> {
  let status: number;
  let remote: RunningBrowser | undefined;
  const finish = async (): Promise<PspError | undefined> => {
    await remote?.close();
    return use.finish().then(
      () => undefined,
      (error: unknown) => (error instanceof PspError ? error : Promise.reject(error)),
    );
  };
  try {
    request.onReport?.(use.report);
    // A shared browser is in another process, so the channel needs a gateway in this one.
    if (channel && request.shared && use.cdpUrl) remote = await connectBrowser(use.cdpUrl);
    const cdpUrl = remote
      ? (await listenGateway({ browser: remote, stages: channel?.stages })).cdpUrl
      : use.cdpUrl;
    // Without the lease, the program would be a second jar spending the same token.
    const signal = AbortSignal.any([use.signal, ...(request.signal ? [request.signal] : [])]);
    ({ status } = await runChild(program, args, {
      env: childEnv(settings.env, { ...use, cdpUrl }),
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

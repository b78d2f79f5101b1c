import { PspError } from "../../base/errors.js";
import type { Report } from "../../base/report.js";
import { type ChildOptions, runChild } from "../../system/child.js";
import type { Environment } from "../../system/settings.js";
import { programEnv } from "../live/program-env.js";
import type { Host } from "../options.js";
import type { SessionAccess, SessionChoice, UseRequest } from "./options.js";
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

/** Runs a program in a session. However it ends, the state is checked and saved. */
export async function runCommand(
  choice: SessionChoice,
  [program = "", ...args]: string[],
  request: RunRequest,
  host: Host,
): Promise<Ran> {
  const use = await useSession(choice, request, host);
  let status: number;
  const finish = (): Promise<PspError | undefined> =>
    use.finish().then(
      () => undefined,
      (error: unknown) => (error instanceof PspError ? error : Promise.reject(error)),
    );
  try {
    request.onReport?.(use.report);
    // Without the lease, the program would be a second jar spending the same token.
    const signal = AbortSignal.any([use.signal, ...(request.signal ? [request.signal] : [])]);
    ({ status } = await runChild(program, args, {
      env: childEnv(host.settings.env, use),
      stdio: request.stdio,
      signal,
    }));
  } catch (error) {
    const problem = await finish();
    if (problem) request.onNotice?.(problem.message);
    throw error;
  }
  return { name: use.name, status, problem: await finish() };
}

function childEnv(
  env: Environment,
  { name, cdpUrl, debuggerAddress, storageState }: SessionAccess,
): Environment {
  return {
    ...programEnv(env),
    PSP_SESSION: name,
    PSP_CDP_URL: cdpUrl,
    PSP_DEBUGGER_ADDRESS: debuggerAddress,
    PSP_STORAGE_STATE: storageState,
  };
}

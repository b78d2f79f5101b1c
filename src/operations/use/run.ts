import { PspError } from "../../base/errors.js";
import type { Report } from "../../base/report.js";
import { type ChildOptions, runChild } from "../../system/child.js";
import type { Environment } from "../../system/settings.js";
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
  let problem: PspError | undefined;
  try {
    request.onReport?.(use.report);
    // Without the lease, the program would be a second jar spending the same token.
    const signal = AbortSignal.any([use.signal, ...(request.signal ? [request.signal] : [])]);
    ({ status } = await runChild(program, args, {
      env: childEnv(host.settings.env, use),
      stdio: request.stdio,
      signal,
    }));
  } finally {
    problem = await use.finish().then(
      () => undefined,
      (error: unknown) => (error instanceof PspError ? error : Promise.reject(error)),
    );
  }
  return { name: use.name, status, problem };
}

/** The program gets this one login, and not the key to all the others. */
function childEnv(
  env: Environment,
  { name, cdpUrl, debuggerAddress, storageState }: SessionAccess,
): Environment {
  return {
    ...env,
    PSP_ENCRYPTION_KEY: undefined,
    PSP_PASSPHRASE: undefined,
    PSP_SESSION: name,
    PSP_CDP_URL: cdpUrl,
    PSP_DEBUGGER_ADDRESS: debuggerAddress,
    PSP_STORAGE_STATE: storageState,
  };
}

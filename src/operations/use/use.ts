import { PspError } from "../../base/errors.js";
import { manifestOf } from "../../contract/manifest.js";
import type { Host } from "../options.js";
import { browserJars, FOR_A_PROGRAM } from "./browser-jar.js";
import { Cycle } from "./cycle.js";
import { fileJars } from "./file-jar.js";
import type { Jar, JarKind } from "./jar.js";
import type { SessionAccess, SessionChoice, SessionInUse, UseRequest } from "./options.js";
import { startReadOnly } from "./read-only.js";
import { joinShared } from "./shared/join.js";

/** The first half of the cycle. The caller must call `finish`. */
export async function useSession(
  choice: SessionChoice,
  request: UseRequest,
  host: Host,
): Promise<SessionInUse> {
  const { shared, readOnly, stateFile, headed, signal, onProgress } = request;
  if (shared && (readOnly || stateFile)) throw clash("--shared", readOnly ? "--read-only" : "--state-file");
  if (stateFile && headed) throw clash("--state-file", "--headed");
  if (shared) return joinShared(choice, request, host);
  if (stateFile)
    return startInJar(
      choice,
      fileJars(request.onNotice),
      async (jar) => ({ storageState: jar.path }),
      request,
      host,
    );
  const browsers = browserJars(
    { headless: !headed, args: FOR_A_PROGRAM, ignoreProfile: readOnly, signal, onProgress },
    host,
  );
  return startInJar(choice, browsers, (jar) => jar.admit({ alone: true }), request, host);
}

/** The same, in any kind of jar. */
export async function startInJar<J extends Jar>(
  choice: SessionChoice,
  kind: JarKind<J>,
  handOut: (jar: J) => Promise<Partial<SessionAccess>>,
  request: UseRequest,
  host: Host,
): Promise<SessionInUse> {
  const cycle = request.readOnly
    ? await startReadOnly(choice, kind, request, host)
    : await Cycle.start(choice, kind, { purpose: "run", ...request }, host);
  const { record, health } = cycle.held.stored;
  const { cdpUrl, debuggerAddress, storageState } = await handOut(cycle.jar).catch(async (error: unknown) => {
    await cycle.finish();
    throw error;
  });
  return {
    ...{ name: record.name, manifest: manifestOf(record, health), report: cycle.jar.report },
    ...{ cdpUrl, debuggerAddress, storageState },
    signal: cycle.signal,
    save: () => cycle.save(),
    checkpoint: cycle instanceof Cycle ? () => cycle.checkpoint() : undefined,
    finish: () => cycle.finish(),
  };
}

/** The whole cycle around a callback. The state is saved even if the callback throws, and its error comes first. */
export async function withSession<T>(
  choice: SessionChoice,
  request: UseRequest,
  host: Host,
  work: (access: SessionAccess) => T | Promise<T>,
): Promise<T> {
  const { save: _, checkpoint: __, finish, ...access } = await useSession(choice, request, host);
  let result: T;
  try {
    result = await work(access);
  } catch (error) {
    await finish().catch((second: unknown) => request.onNotice?.((second as Error).message));
    throw error;
  }
  await finish();
  return result;
}

function clash(one: string, other: string): PspError {
  return new PspError("bad_usage", `${one} and ${other} do not go together.`, "Leave one out.");
}

import type { AppContext } from "../app/context.js";
import { PspError } from "../base/errors.js";
import { FOR_A_PROGRAM, inBrowser } from "../checkout/browser-session.js";
import { Checkout } from "../checkout/checkout.js";
import { inStateFile } from "../checkout/file-session.js";
import type { LiveSession, LiveSessionKind } from "../checkout/live-session.js";
import type { SessionAccess, SessionChoice, SessionInUse, UseRequest } from "../checkout/options.js";
import { startReadOnly } from "../checkout/read-only.js";
import { joinShared } from "../checkout/shared/join.js";
import { manifestOf } from "../contract/manifest.js";

/** The first half of the cycle. The caller must call `finish`. */
export async function useSession(
  choice: SessionChoice,
  request: UseRequest,
  app: AppContext,
): Promise<SessionInUse> {
  const { shared, readOnly, stateFile, headed, signal, onProgress } = request;
  if (shared && (readOnly || stateFile)) throw clash("--shared", readOnly ? "--read-only" : "--state-file");
  if (stateFile && headed) throw clash("--state-file", "--headed");
  if (shared) return joinShared(choice, request, app);
  if (stateFile)
    return startInJar(
      choice,
      inStateFile(request.onNotice),
      async (live) => ({ storageState: live.path }),
      request,
      app,
    );
  const browsers = inBrowser(
    { headless: !headed, args: FOR_A_PROGRAM, ignoreProfile: readOnly, signal, onProgress },
    app,
  );
  return startInJar(
    choice,
    browsers,
    (live) => live.admit({ alone: true, stages: request.stages }),
    request,
    app,
  );
}

/** The same, in any kind of jar. */
export async function startInJar<J extends LiveSession>(
  choice: SessionChoice,
  kind: LiveSessionKind<J>,
  handOut: (live: J) => Promise<Partial<SessionInUse>>,
  request: UseRequest,
  app: AppContext,
): Promise<SessionInUse> {
  const checkout = request.readOnly
    ? await startReadOnly(choice, kind, request, app)
    : await Checkout.start(choice, kind, { purpose: "run", ...request }, app);
  const { record, health } = checkout.stored;
  const { cdpUrl, debuggerAddress, storageState, connect } = await handOut(checkout.live).catch(
    async (error: unknown) => {
      await checkout.finish();
      throw error;
    },
  );
  return {
    ...{ name: record.name, manifest: manifestOf(record, health), report: checkout.live.report },
    ...{ cdpUrl, debuggerAddress, storageState, connect },
    signal: checkout.signal,
    save: () => checkout.save(),
    checkpoint: checkout instanceof Checkout ? () => checkout.checkpoint() : undefined,
    finish: () => checkout.finish(),
  };
}

/** The whole cycle around a callback. The state is saved even if the callback throws, and its error comes first. */
export async function withSession<T>(
  choice: SessionChoice,
  request: UseRequest,
  app: AppContext,
  work: (access: SessionAccess) => T | Promise<T>,
): Promise<T> {
  const { save: _, checkpoint: __, connect: ___, finish, ...access } = await useSession(choice, request, app);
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

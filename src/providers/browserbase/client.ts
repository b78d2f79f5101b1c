import { setTimeout as delay } from "node:timers/promises";
import type { Browserbase } from "@browserbasehq/sdk";
import { cancelled } from "../../system/deadline.js";
import type { Environment } from "../../system/settings.js";
import {
  type Account,
  accountFor,
  checkId,
  REQUEST_TIMEOUT_MS,
  Refusal,
  request,
  type Service,
  unexpectedAnswer,
} from "../service.js";

const BROWSERBASE: Service = {
  name: "Browserbase",
  thing: "session",
  keyVariable: "BROWSERBASE_API_KEY",
  urlVariable: "BROWSERBASE_BASE_URL",
  defaultUrl: "https://api.browserbase.com",
};

const RELEASE_REQUEST_MS = 8000;
const ENDING_MS = 30_000;
const POLL_MS = 500;

export interface BrowserbaseSession {
  id: string;
  contextName?: string;
  /** A credential: it must reach no log or error. */
  connectUrl: string;
  /**
   * Asks Browserbase to end the session, once however often it is called. `ended` means that it
   * agreed, or for a persisting session that it has finished. Never throws.
   */
  release(): Promise<"ended" | "failed" | "unconfirmed">;
}

export interface BrowserbaseClient {
  account: Account;
  sdk: Browserbase;
  /** Makes a call of the SDK, with PSP's retries and errors. A refused call's error has the `Refusal` as its cause. */
  ask<T>(send: () => Promise<T>, how?: Parameters<typeof request>[2]): Promise<T>;
}

/** `thing` is what its errors say was asked for. */
export async function browserbaseClient(
  env: Environment,
  thing: string = BROWSERBASE.thing,
): Promise<BrowserbaseClient> {
  const account = accountFor({ ...BROWSERBASE, thing }, env);
  const { Browserbase, APIError } = await import("@browserbasehq/sdk");
  // The SDK's own retries wait as long as the server likes, and cannot be cancelled.
  const options = {
    apiKey: account.key,
    baseURL: account.baseUrl,
    maxRetries: 0,
    timeout: REQUEST_TIMEOUT_MS,
  };
  return {
    account,
    sdk: new Browserbase(options),
    ask(send, how) {
      let status: number | undefined;
      const attempt = (): ReturnType<typeof send> =>
        send().catch((error: unknown) => {
          if (!(error instanceof APIError)) throw unexpectedAnswer(account);
          status = error.status;
          throw new Refusal(status, error.error, error.headers?.["retry-after"]);
        });
      return request(account, attempt, how).catch((error: Error) => {
        // The body stays behind, since it may quote the key.
        throw status === undefined ? error : Object.assign(error, { cause: new Refusal(status) });
      });
    },
  };
}

/** Starts a browser on a context, with recording and logging off. The caller releases it. */
export async function openBrowserbase(
  { contextId, persist, signal }: { contextId: string; persist: boolean; signal?: AbortSignal },
  env: Environment,
): Promise<BrowserbaseSession> {
  const { account, sdk, ask } = await browserbaseClient(env, "context");
  const { contexts, sessions } = sdk;
  checkId(account, contextId);

  const context = await ask(() => contexts.retrieve(contextId, { signal }), { signal });
  if (typeof context?.id !== "string") throw unexpectedAnswer(account);
  const browserSettings = {
    context: { id: contextId, persist },
    recordSession: false,
    logSession: false,
    solveCaptchas: false,
  };
  // This request is never aborted: only its answer names the session that must be released.
  const create = (): ReturnType<typeof sessions.create> =>
    sessions.create({ projectId: context.projectId, keepAlive: false, browserSettings });
  const created = await ask(create, { signal, creates: true });
  if (typeof created?.id !== "string") throw unexpectedAnswer(account);
  const { id, projectId, connectUrl } = created;

  const end = async (): ReturnType<BrowserbaseSession["release"]> => {
    const quick = { timeout: RELEASE_REQUEST_MS };
    const agreed = await ask(() => sessions.update(id, { projectId, status: "REQUEST_RELEASE" }, quick)).then(
      () => true,
      // A session that has ended by itself may refuse this, so its status decides.
      () => false,
    );
    const wait = persist && !signal?.aborted;
    if (agreed && !wait) return "ended";
    for (const deadline = Date.now() + ENDING_MS; Date.now() < deadline; await delay(POLL_MS)) {
      const { status } = await ask(() => sessions.retrieve(id, quick)).catch(() => ({ status: undefined }));
      if (status === "COMPLETED") return "ended";
      if (status === "ERROR" || status === "TIMED_OUT") return "failed";
      if (!status || !wait || signal?.aborted) break;
    }
    return "unconfirmed";
  };
  let ending: ReturnType<typeof end> | undefined;
  const release = (): ReturnType<typeof end> => (ending ??= end());

  if (signal?.aborted || !/^wss?:\/\//.test(String(connectUrl))) {
    await release();
    throw signal?.aborted ? cancelled() : unexpectedAnswer(account);
  }
  return { id, contextName: context.name || undefined, connectUrl, release };
}

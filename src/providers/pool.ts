import { hasCode, PspError } from "../base/errors.js";
import { connectBrowser, type RunningBrowser } from "../driver/cdp/running-browser.js";
import { type BrowserSession, ignoreGone } from "../driver/cdp/session.js";
import type { AddressGuard } from "../http/address-guard.js";
import type { Environment } from "../system/settings.js";
import { browserbaseClient } from "./browserbase.js";
import { type SessionWish, startLiveSession } from "./browserbase-live.js";

const CONNECT_MS = 60_000;
const QUIT_MS = 3000;

/** Hands out empty browsers that run elsewhere. */
export type Provider = (signal: AbortSignal, guard?: AddressGuard) => Promise<RunningBrowser>;

/** Takes the endpoints in turn, and passes over one that is down or busy. */
export function poolProvider(urls: readonly string[]): Provider {
  let turn = 0;
  return async (signal, guard) => {
    const first = turn++ % urls.length;
    let failure: unknown;
    for (const url of [...urls.slice(first), ...urls.slice(0, first)]) {
      try {
        return await borrow(url, signal, guard);
      } catch (error) {
        if (!hasCode(error, "browser_unreachable", "browser_busy", "browser_disconnected")) throw error;
        failure = error;
      }
    }
    throw new PspError(
      "provider_error",
      "No endpoint of the server's browser pool gave an empty browser.",
      "Try again. The server's operator can check that the pool is up and starts a new browser for each connection.",
      { cause: failure },
    );
  };
}

const PLAIN_SESSION: SessionWish = {
  verified: false,
  proxies: false,
  viewport: { width: 1280, height: 720 },
  deferred: false,
  timeoutMs: CONNECT_MS,
  pollMs: 500,
};

/** A new session each time, with no context, so that Browserbase keeps nothing of the login. */
export async function browserbaseProvider(env: Environment): Promise<Provider> {
  const client = await browserbaseClient(env);
  const wish = { ...PLAIN_SESSION, projectId: env.BROWSERBASE_PROJECT_ID || undefined };
  return async (signal, guard) => {
    const { connectUrl, release } = await startLiveSession(client, wish, { signal, onStep: () => {} });
    try {
      const browser = await borrow(connectUrl, signal, guard);
      return { ...browser, close: () => browser.close().finally(release) };
    } catch (error) {
      await release();
      throw error;
    }
  };
}

/** By the id of a browser's first tab, for a pool that gives two callers the same browser. */
const borrowed = new Set<string>();

async function borrow(url: string, signal: AbortSignal, guard?: AddressGuard): Promise<RunningBrowser> {
  const browser = await connectBrowser(url, { signal, timeoutMs: CONNECT_MS });
  try {
    const control = await browser.connect();
    const { cookies } = await control.send("Storage.getCookies", {});
    const { targetInfos } = await control.send("Target.getTargets", {});
    const tabs = targetInfos.filter(({ type }) => type === "page");
    // Another's login would be handed to this caller, and written into this session.
    if (
      cookies.length > 0 ||
      tabs.some(({ targetId, url }) => borrowed.has(targetId) || /^https?:/.test(url))
    )
      throw new PspError("browser_busy", "The provider's browser is already in use.", "Try again.");
    for (const { targetId } of tabs) borrowed.add(targetId);
    void browser.exited.then(() => {
      for (const { targetId } of tabs) borrowed.delete(targetId);
    });
    if (guard) await screenRequests(control, guard);
    if (tabs.length === 0) await control.send("Target.createTarget", { url: "about:blank" });
    return {
      ...browser,
      async close() {
        // The login must not stay behind for the pool's next user.
        await control.send("Storage.clearCookies", {}, QUIT_MS).catch(() => {});
        await control.send("Browser.close", undefined, QUIT_MS).catch(() => {});
        await browser.close();
      },
    };
  } catch (error) {
    await browser.close();
    throw error;
  }
}

/**
 * A pool's browser cannot be put behind this machine's filter, so each request is judged by its
 * address instead. That misses WebSockets, and a name that the pool resolves differently.
 */
async function screenRequests(control: BrowserSession, guard: AddressGuard): Promise<void> {
  control.on("Fetch.requestPaused", ({ requestId, request }) => {
    guard
      .resolve(new URL(request.url).hostname)
      .then(
        () => control.send("Fetch.continueRequest", { requestId }),
        () => control.send("Fetch.failRequest", { requestId, errorReason: "AddressUnreachable" }),
      )
      .catch(ignoreGone);
  });
  await control.send("Fetch.enable", { patterns: [{ urlPattern: "http*" }] });
}

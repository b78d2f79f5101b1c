import type { AppContext } from "../../app/context.js";
import { hasCode } from "../../base/errors.js";
import { inBrowser, type LiveBrowser, restoreNotices } from "../../checkout/browser-session.js";
import { Checkout } from "../../checkout/checkout.js";
import type { UseOptions } from "../../checkout/options.js";
import { createGateway, type Gateway, type GatewayOptions } from "../../gateway/gateway.js";
import { sitePage } from "../../named/site-page.js";
import type { BrowserProvider } from "../../providers/provider.js";
import type { PSPSession } from "../../session/schema.js";
import type { StoredSession } from "../../store/store.js";

const RENEWAL_SAVE_MS = 5000;

export interface ServeOptions
  extends Pick<UseOptions, "waitMs" | "allowLoggedOut" | "onNotice">,
    Pick<GatewayOptions, "gate" | "prefix" | "onEvent"> {
  /** Ends the start, and not a browser that has started. */
  signal: AbortSignal;
  purpose: string;
  provider: BrowserProvider;
}

/** A session, logged in behind a gateway that keeps its clients off this machine. */
export interface ServedBrowser {
  readonly gateway: Gateway;
  readonly session: PSPSession;
  readonly renewing: boolean;
  /** Aborts when the lease or the browser has gone. */
  readonly lost: AbortSignal;
  /** Cuts the clients off, writes back and lets go. Throws if the state was not written back. */
  finish(reason: string): Promise<void>;
  /** The same for a session that was deleted, of which no copy may be kept. */
  abandon(reason: string): Promise<void>;
}

export async function serveBrowser(
  sessionId: string,
  options: ServeOptions,
  app: AppContext,
): Promise<ServedBrowser> {
  const { gate, prefix, onEvent, allowLoggedOut, provider, onNotice } = options;
  const renewal = allowLoggedOut && { allowExpired: true, saveEveryMs: RENEWAL_SAVE_MS };
  const checkout = await Checkout.start(
    sessionId,
    inBrowser(provider, options),
    { ...options, ...renewal },
    app,
  );
  const { live, stored, awaitingLogin: renewing } = checkout;
  try {
    const confine = { filesIn: live.browser.filesIn };
    const gateway = await createGateway({ browser: live.browser, gate, prefix, onEvent, confine });
    for (const notice of restoreNotices(live)) onNotice?.(notice);
    // A site that is slow or down must not keep the person from a browser in which to try again.
    if (renewing) showLoginPage(live, stored).catch(() => {});
    return {
      gateway,
      renewing,
      session: stored.session,
      lost: checkout.signal,
      finish: (reason) => gateway.close(reason).finally(() => checkout.finish()),
      abandon: (reason) => gateway.close(reason).finally(() => checkout.abandon()),
    };
  } catch (error) {
    await checkout.finish().catch((second: unknown) => {
      if (!hasCode(second, "browser_disconnected")) throw second;
    });
    throw error;
  }
}

async function showLoginPage(live: LiveBrowser, stored: StoredSession): Promise<void> {
  await live.show(stored.setup.loginUrl ?? sitePage(stored));
}

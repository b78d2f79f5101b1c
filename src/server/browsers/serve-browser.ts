import { tmpdir } from "node:os";
import type { AppContext } from "../../app/context.js";
import { hasCode, PspError } from "../../base/errors.js";
import { FOR_A_PROGRAM, inBrowser, type LiveBrowser } from "../../checkout/browser-session.js";
import { Checkout } from "../../checkout/checkout.js";
import type { LiveSessionKind } from "../../checkout/live-session.js";
import type { UseOptions } from "../../checkout/options.js";
import { createGateway, type Gateway, type GatewayOptions } from "../../gateway/gateway.js";
import { sitePage } from "../../named/site-page.js";
import { show } from "../../operations/open.js";
import type { Provider } from "../../providers/pool.js";
import type { PSPSession } from "../../session/schema.js";
import type { StoredSession } from "../../store/store.js";

const RENEWAL_SAVE_MS = 5000;

export interface ServeOptions
  extends Pick<UseOptions, "waitMs" | "allowLoggedOut" | "onNotice">,
    Pick<GatewayOptions, "gate" | "prefix" | "onEvent"> {
  /** Ends the start, and not a browser that has started. */
  signal: AbortSignal;
  headless: boolean;
  purpose: string;
  /** By default, a browser is launched on this machine. */
  provider?: Provider;
  /** The provider's browsers have an identity of their own, which a session's would contradict. */
  keepIdentity?: boolean;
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
    browsersFor(options, app),
    { ...options, ...renewal },
    app,
  );
  const { live, leased, awaitingLogin: renewing } = checkout;
  try {
    const confine = { ownProxy: false, filesIn: provider ? undefined : tmpdir() };
    const gateway = await createGateway({ browser: live.browser, gate, prefix, onEvent, confine });
    const lost = [...new Set(live.report.losses.map(({ code }) => code))];
    if (lost.length > 0) onNotice?.(`Not all of the session could be restored (${lost.join(", ")}).`);
    // A site that is slow or down must not keep the person from a browser in which to try again.
    if (renewing) showLoginPage(live, leased.stored).catch(() => {});
    return {
      gateway,
      renewing,
      session: leased.stored.session,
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
  await show(live, stored.setup.loginUrl ?? sitePage(stored));
}

function browsersFor(
  { headless, signal, provider, keepIdentity, onNotice }: ServeOptions,
  app: AppContext,
): LiveSessionKind<LiveBrowser> {
  const provide = provider && (() => provider(signal, app.serving?.guard));
  const browsers = inBrowser({ headless, signal, provide, keepIdentity, args: FOR_A_PROGRAM }, app);
  return {
    canProbe: true,
    async open(stored) {
      if (provider && stored.setup.proxy) {
        throw new PspError(
          "bad_usage",
          "This session has a proxy of its own, which only the server's local browsers can use.",
          "Use it with `psp run`, or on a server whose browser provider is local.",
        );
      }
      if (keepIdentity) onNotice?.("The provider's browser keeps its own user agent and time zone.");
      return browsers.open(stored);
    },
  };
}

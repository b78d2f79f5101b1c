import { tmpdir } from "node:os";
import { hasCode, PspError } from "../../base/errors.js";
import { createGateway, type Gateway, type GatewayOptions } from "../../gateway/gateway.js";
import type { PSPSession } from "../../session/schema.js";
import type { StoredSession } from "../../store/store.js";
import type { Host } from "../options.js";
import { type BrowserJar, browserJars, FOR_A_PROGRAM } from "../use/browser-jar.js";
import { Cycle } from "../use/cycle.js";
import type { JarKind } from "../use/jar.js";
import { show } from "../use/open.js";
import type { UseOptions } from "../use/options.js";
import { sitePage } from "../use/site-page.js";
import type { Provider } from "./providers.js";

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
  host: Host,
): Promise<ServedBrowser> {
  const { gate, prefix, onEvent, allowLoggedOut, provider, onNotice } = options;
  const renewal = allowLoggedOut && { allowExpired: true, saveEveryMs: RENEWAL_SAVE_MS };
  const cycle = await Cycle.start(sessionId, jarsFor(options, host), { ...options, ...renewal }, host);
  const { jar, held, awaitingLogin: renewing } = cycle;
  try {
    const confine = { ownProxy: false, filesIn: provider ? undefined : tmpdir() };
    const gateway = await createGateway({ upstream: jar.browser.wsUrl, gate, prefix, onEvent, confine });
    const lost = [...new Set(jar.report.losses.map(({ code }) => code))];
    if (lost.length > 0) onNotice?.(`Not all of the session could be restored (${lost.join(", ")}).`);
    // A site that is slow or down must not keep the person from a browser in which to try again.
    if (renewing) showLoginPage(jar, held.stored).catch(() => {});
    return {
      gateway,
      renewing,
      session: held.stored.session,
      lost: cycle.signal,
      finish: (reason) => gateway.close(reason).finally(() => cycle.finish()),
      abandon: (reason) => gateway.close(reason).finally(() => cycle.abandon()),
    };
  } catch (error) {
    await cycle.finish().catch((second: unknown) => {
      if (!hasCode(second, "browser_disconnected")) throw second;
    });
    throw error;
  }
}

async function showLoginPage(jar: BrowserJar, stored: StoredSession): Promise<void> {
  await show(jar, stored.setup.loginUrl ?? sitePage(stored));
}

function jarsFor(
  { headless, signal, provider, keepIdentity, onNotice }: ServeOptions,
  host: Host,
): JarKind<BrowserJar> {
  const provide = provider && (() => provider(signal, host.serving?.guard));
  const jars = browserJars({ headless, signal, provide, keepIdentity, args: FOR_A_PROGRAM }, host);
  return {
    live: true,
    async open(stored) {
      if (provider && stored.setup.proxy) {
        throw new PspError(
          "bad_usage",
          "This session has a proxy of its own, which only the server's local browsers can use.",
          "Use it with `psp run`, or on a server whose browser provider is local.",
        );
      }
      if (keepIdentity) onNotice?.("The provider's browser keeps its own user agent and time zone.");
      return jars.open(stored);
    },
  };
}

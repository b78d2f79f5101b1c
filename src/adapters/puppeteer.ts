import { badUsage, messageOf } from "../base/errors.js";
import type { Notice } from "../base/report.js";
import type { BidiConnection } from "../driver/bidi/connection.js";
import { borrowCdp, type ForeignSession } from "../driver/cdp/borrow.js";
import { connectCdp } from "../driver/cdp/connect.js";
import { type BrowserSession, ignoreGone } from "../driver/cdp/session.js";
import type { AppliedContext, ContextSettings, Driver } from "../driver/driver.js";
import { TAB_CALL_MS } from "../driver/frame.js";
import { answerTo, browserError, disconnected } from "../driver/rpc.js";
import { aboutFirefox, overBidi } from "./shared/over-bidi.js";
import { overCdp } from "./shared/over-cdp.js";
import { alreadyClosed, type Emitter, hasMethods, watchingClose } from "./shared/shape.js";
import { asFramework } from "./shared/wrap.js";

// The optional members are Puppeteer's internals, or are missing from older releases.

interface Connection extends Emitter {
  send(method: string, params?: object): Promise<unknown>;
}

interface Browser extends Emitter {
  connected: boolean;
  protocol?: string;
  browserContexts(): Context[];
  defaultBrowserContext(): Context;
  target(): { createCDPSession(): Promise<ForeignSession> };
  wsEndpoint(): string;
  process(): { spawnargs: string[] } | null;
  connection?: Connection;
  /** With Chromium over BiDi: the connection underneath. */
  cdpConnection?: { url(): string };
}

interface Context {
  id?: string;
  closed: boolean;
  browser(): Browser;
  setPermission?(origin: string, ...states: { permission: { name: string }; state: string }[]): Promise<void>;
  userContext?: { browser?: { session?: { capabilities?: Record<string, unknown> } } };
}

interface Page {
  browserContext(): Context;
  isClosed(): boolean;
  evaluate(expression: string): Promise<unknown>;
  /** A top frame has the id of its tab, in both protocols. */
  mainFrame(): { _id?: string };
  setGeolocation(place: NonNullable<ContextSettings["geolocation"]>): Promise<void>;
}

const isPage = (target: unknown): target is Page => hasMethods(target, "browserContext", "mainFrame");
const isBrowser = (target: unknown): target is Browser => hasMethods(target, "defaultBrowserContext");

export function isPuppeteer(target: unknown): target is Browser | Context | Page {
  return isPage(target) || isBrowser(target) || hasMethods(target, "browser", "targets", "newPage");
}

/** A browser stands for its default context, as it does in Puppeteer's own `cookies()`. */
export async function puppeteerDriver(target: Browser | Context | Page): Promise<Driver> {
  const page = isPage(target) ? target : undefined;
  const context =
    page?.browserContext() ?? (isBrowser(target) ? target.defaultBrowserContext() : (target as Context));
  const browser = context.browser();
  if (!browser.connected) throw alreadyClosed("Puppeteer browser");
  if (context.closed) throw alreadyClosed("Puppeteer context");
  if (page?.isClosed()) throw alreadyClosed("Puppeteer page");

  const tabId = page?.mainFrame()._id;
  return watchingClose(browser, "disconnected", async (gone) => {
    const driver =
      browser.protocol === "webDriverBiDi" && !browser.cdpConnection
        ? await overBidi(borrowBidi(browser, context, gone), { userContext: context.id, tabId })
        : await overCdp(await browserSession(browser, gone), {
            contextId: context.id,
            tabId,
            launchArgs: browser.process()?.spawnargs,
          });
    return asFramework(
      {
        ...driver,
        applyContext: (settings) => applySettings(context, page, settings),
        close: () => driver.close().finally(() => page && browser.cdpConnection && waitForPuppeteer(page)),
      },
      { owner: context, type: "puppeteer", notices: target === browser ? otherContextsNotices(browser) : [] },
    );
  });
}

async function browserSession(browser: Browser, gone: Promise<void>): Promise<BrowserSession> {
  if (!browser.cdpConnection) return borrowCdp(await browser.target().createCDPSession(), gone);
  // Puppeteer's BiDi layer detaches any CDP session that it did not open, so PSP connects beside it.
  const address = browser.cdpConnection.url();
  if (URL.canParse(address)) return withoutHiddenPages(await connectCdp(new URL(address)));
  const message = "PSP cannot reach a Chromium that Puppeteer drives with BiDi over a pipe.";
  throw badUsage(message, "Launch it without `pipe`, or with the default protocol.");
}

/**
 * Puppeteer may not yet have heard of what PSP did beside it, and the caller's next `goto` would
 * take PSP's navigation for its own. An answer from the page comes after those events.
 */
async function waitForPuppeteer(page: Page): Promise<void> {
  await answerTo("evaluate", page.evaluate("0"), TAB_CALL_MS).catch(ignoreGone);
}

/** A hidden page stalls under Puppeteer's BiDi layer, so PSP's own pages are background tabs there. */
function withoutHiddenPages(session: BrowserSession): BrowserSession {
  return {
    ...session,
    send: (method, params, timeoutMs) =>
      session.send(
        method,
        method === "Target.createTarget" ? ({ ...params, hidden: undefined } as never) : params,
        timeoutMs,
      ),
  };
}

/** Firefox allows one session, so PSP speaks through Puppeteer's. */
function borrowBidi(browser: Browser, context: Context, gone: Promise<void>): BidiConnection {
  const { connection } = browser;
  if (!connection) {
    const message = "This release of Puppeteer does not give PSP its connection to Firefox.";
    throw badUsage(message, "Use puppeteerToPSP and pspToPuppeteer, which move the cookies.");
  }
  const capabilities = context.userContext?.browser?.session?.capabilities;
  const listening = new Set<() => void>();
  return {
    ...aboutFirefox((name) => capabilities?.[name], browser.wsEndpoint()),
    closed: gone,
    send(method, params, timeoutMs) {
      const reply = connection.send(method, params).then(
        (message) => (message as { result: never }).result,
        (error: unknown) => {
          const text = messageOf(error);
          if (!browser.connected || /(connection|target) closed/i.test(text)) throw disconnected();
          // Only BiDi's name for the error: what follows it may quote a value.
          const name = /(?:no such|invalid|unknown|unsupported|unable to) [a-z]+/.exec(text)?.[0];
          throw browserError(method, name ?? "unknown error");
        },
      );
      return answerTo(method, reply, timeoutMs);
    },
    on(event, listener) {
      const stop = (): void => void connection.off(event, listener);
      connection.on(event, listener);
      listening.add(stop);
      return stop;
    },
    async close() {
      for (const stop of listening) stop();
    },
  };
}

/** Only what Puppeteer keeps after PSP has left. A setting that it refuses is reported as not applied. */
async function applySettings(
  context: Context,
  page: Page | undefined,
  { permissions, geolocation }: ContextSettings,
): Promise<AppliedContext> {
  const applied: AppliedContext["applied"] = [];
  const attempt = async (name: keyof ContextSettings, work: unknown[]): Promise<void> => {
    const outcomes = await answerTo(name, Promise.allSettled(work));
    if (outcomes.every(({ status }) => status === "fulfilled")) applied.push(name);
  };
  if (permissions && context.setPermission) {
    const work = Object.entries(permissions).flatMap(([origin, states]) =>
      Object.entries(states).map(([name, state]) =>
        context.setPermission?.(origin, { permission: { name }, state }),
      ),
    );
    await attempt("permissions", work);
  }
  if (geolocation && page) await attempt("geolocation", [page.setGeolocation(geolocation)]);
  return { reach: "context", applied };
}

function otherContextsNotices(browser: Browser): Notice[] {
  const message =
    "The browser has other contexts with logins of their own, which were left alone. Pass one of browser.browserContexts() to choose it.";
  const others = browser.browserContexts().length > 1 && browser.protocol !== "webDriverBiDi";
  return others ? [{ code: "other_contexts", message }] : [];
}

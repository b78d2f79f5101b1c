import { badUsage } from "../../base/errors.js";
import type { Notice } from "../../base/report.js";
import { plural } from "../../base/words.js";
import { borrowCdp, type ForeignSession } from "../../driver/cdp/borrow.js";
import { ignoreGone } from "../../driver/cdp/session.js";
import type { Driver } from "../../driver/driver.js";
import { NEUTRAL_KEY } from "../../driver/stub-route.js";
import { webOrigin } from "../../session/storage-key.js";
import { closeOnFailure } from "../../system/cleanup.js";
import { type CdpContextInfo, overCdp } from "../shared/over-cdp.js";
import { alreadyClosed, watchingClose } from "../shared/shape.js";
import { asFramework, onWrite } from "../shared/wrap.js";
import { apiDriver } from "./api-driver.js";
import { call, isGone } from "./call.js";
import { passkeysOf } from "./passkeys.js";
import { withSettings } from "./settings.js";
import { type Browser, type Context, isBrowser, isContext, isPage, type Page, serverSide } from "./shapes.js";

const WORKERS_BLOCKED: Notice = {
  code: "launcher_setting",
  message: 'This context has serviceWorkers: "block", so it has none to capture and takes none.',
};

export function isPlaywright(target: unknown): target is Browser | Context | Page {
  return isContext(target) || isPage(target) || isBrowser(target);
}

export async function playwrightDriver(target: Browser | Context | Page): Promise<Driver> {
  const page = isPage(target) ? target : undefined;
  const context = page?.context() ?? (isBrowser(target) ? onlyContext(target) : (target as Context));
  if (isGone(context)) throw alreadyClosed("Playwright context");
  if (page?.isClosed()) throw alreadyClosed("Playwright page");

  return watchingClose(context, "close", async (gone) => {
    const driver = await connect(context, page, gone);
    // Playwright's own storageState() visits only the origins on this list. It replaces the list at times.
    const announcing = onWrite(driver, ({ origin, topLevelSite }) => {
      if (topLevelSite === undefined) serverSide(context)?._origins.add(origin);
    });
    const notices = context._options?.serviceWorkers === "block" ? [WORKERS_BLOCKED] : [];
    return asFramework(
      { ...withSettings(announcing, context), passkeys: passkeysOf(context) },
      { owner: context, type: "playwright", notices },
    );
  });
}

function onlyContext(browser: Browser): Context {
  if (!browser.isConnected()) throw alreadyClosed("Playwright browser");
  const contexts = browser.contexts();
  if (contexts[0] && contexts.length === 1) return contexts[0];
  throw badUsage(
    `This Playwright browser has ${plural(contexts.length, "context")}, and a session belongs to exactly one.`,
    "Pass a context or a page, such as the result of `await browser.newContext()`.",
  );
}

async function connect(context: Context, page: Page | undefined, gone: Promise<void>): Promise<Driver> {
  const everyOrigin = (): string[] | undefined => {
    const seen = serverSide(context)?._origins;
    return seen && [...seen].filter((origin) => webOrigin(origin) && origin !== NEUTRAL_KEY.origin);
  };
  const session = await browserSession(context);
  if (!session) return apiDriver(context, { page, gone, everyOrigin });
  // A context may close while its browser, and so this session, lives on.
  void gone.then(() => session.detach()).catch(ignoreGone);
  const browser = borrowCdp(session, gone);
  const place = await closeOnFailure(browser, () => contextInfoOf(context, page));
  const launchArgs = serverSide(context)?._browser?.options?.browserProcess?.process?.spawnargs;
  return overCdp(browser, { ...place, launchArgs, everyOrigin });
}

/** Undefined where Playwright gives no CDP: in Firefox and WebKit. */
async function browserSession(context: Context): Promise<ForeignSession | undefined> {
  const browser = context.browser();
  if (browser?.browserType().name() !== "chromium") return undefined;
  return call(
    context,
    "newBrowserCDPSession",
    browser.newBrowserCDPSession().catch(() => undefined),
  );
}

async function contextInfoOf(context: Context, given: Page | undefined): Promise<CdpContextInfo> {
  const server = serverSide(context);
  if (!given && server && "_browserContextId" in server) return { contextId: server._browserContextId };
  const open = given ?? context.pages()[0];
  const page = open ?? (await call(context, "newPage", context.newPage()));
  try {
    const session = await call(context, "newCDPSession", context.newCDPSession(page));
    const asking = session.send("Target.getTargetInfo").finally(() => session.detach().catch(ignoreGone));
    const { targetInfo } = (await call(context, "Target.getTargetInfo", asking)) as {
      targetInfo: { targetId: string; browserContextId: string };
    };
    return { contextId: targetInfo.browserContextId, tabId: given && targetInfo.targetId };
  } finally {
    if (!open) await call(context, "close", page.close()).catch(ignoreGone);
  }
}

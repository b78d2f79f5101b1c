import { badUsage, PspError } from "../base/errors.js";
import { defined } from "../base/json.js";
import { emptyReport, type Report, type Reported, withReport } from "../base/report.js";
import { knownContext } from "../session/create.js";
import { parseSession } from "../session/parse.js";
import type { PSPSession } from "../session/schema.js";
import { type BrowserUseState, browserUse } from "./browser-use.js";
import { type CdpCookie, cdp } from "./cdp.js";
import { detect } from "./detect.js";
import { isStateDocument } from "./document.js";
import type { Writer } from "./format.js";
import type { OutsideFormat } from "./names.js";
import { type PlaywrightOptions, toPlaywrightOptions } from "./playwright/options.js";
import { type PlaywrightState, playwright } from "./playwright-state.js";
import { type PuppeteerCookie, puppeteer } from "./puppeteer.js";
import { type ImportOptions, readAnyFormat } from "./read.js";
import { type SeleniumCookie, selenium } from "./selenium.js";
import { type SkyvernState, skyvern } from "./skyvern.js";
import { type StagehandCookie, stagehand } from "./stagehand.js";
import { writeFormat } from "./write.js";

// The converter functions of the specification's section 4. Each result has a `.report`.

/** Takes the tool's own value, or its JSON text. Throws a PspError if that is not the tool's state. */
type Importer = (state: object | string, options?: ImportOptions) => Reported<PSPSession>;
type Exporter<Output> = (session: PSPSession) => Reported<Output>;

function refusePromises(from: OutsideFormat, ...parts: unknown[]): void {
  if (!parts.some((part) => part instanceof Promise)) return;
  throw badUsage(`The ${from} state is still a promise.`, "Await it first.");
}

function importer(from: OutsideFormat): Importer {
  return (state, options) => {
    refusePromises(from, state);
    // A browser that has stored nothing yet is no mistake, so it gets a notice and not an error.
    const { session, report } = readAnyFormat(state, { ...options, from, allowEmpty: true });
    return withReport(session, report);
  };
}

/** A program may edit a session that it has in memory, so the checksum is not verified. */
function validated(session: PSPSession, report: Report): PSPSession {
  return parseSession(session, { ignoreChecksum: true }, report);
}

function exporter<Output extends object>(writer: Writer<Output>): Exporter<Output> {
  return (session) => {
    const report = emptyReport();
    return withReport(writeFormat(validated(session, report), writer, report).output, report);
  };
}

/**
 * A session from the result of Playwright's `storageState()` or `cookies()`.
 * @example
 * const session = playwrightToPSP(await context.storageState({ indexedDB: true }), { name: "Work" });
 */
export const playwrightToPSP: Importer = importer("playwright");
/**
 * A session from the result of Puppeteer's `cookies()`.
 * @example const session = puppeteerToPSP(await puppeteerBrowser.cookies());
 */
export const puppeteerToPSP: Importer = importer("puppeteer");
/**
 * A session from Selenium's cookies, which are those of the current page alone.
 * @example const session = seleniumToPSP(await driver.manage().getCookies());
 */
export const seleniumToPSP: Importer = importer("selenium");
/**
 * A session from Browser-Use's `storage_state`, as a value or as JSON text.
 * @example const session = browserUseToPSP(await readFile("state.json", "utf8"));
 */
export const browserUseToPSP: Importer = importer("browser-use");
/**
 * A session from the result of Stagehand's `context.cookies()`.
 * @example const session = stagehandToPSP(await stagehand.browser.context.cookies());
 */
export const stagehandToPSP: Importer = importer("stagehand");
/**
 * A session from the file of Skyvern's `state save`, as a value or as JSON text.
 * @example const session = skyvernToPSP(await readFile("state.json", "utf8"));
 */
export const skyvernToPSP: Importer = importer("skyvern");
/**
 * A session from a GoLogin profile's cookies. The profile with `cookies` added brings its settings too.
 * @example const session = gologinToPSP(await readFile("gologin-cookies.json", "utf8"));
 */
export const gologinToPSP: Importer = importer("gologin");

/**
 * A session as Playwright's `storageState`. What that cannot hold is in the result's `report`.
 * @example const context = await browser.newContext({ storageState: pspToPlaywright(session) });
 */
export const pspToPlaywright: Exporter<PlaywrightState> = exporter(playwright);
/**
 * A session's cookies, for Puppeteer's `setCookie`.
 * @example await puppeteerBrowser.setCookie(...pspToPuppeteer(session));
 */
export const pspToPuppeteer: Exporter<PuppeteerCookie[]> = exporter(puppeteer);
/**
 * A session's cookies, for Selenium's `addCookie`, which takes only those of the current page's domain.
 * @example
 * await driver.get("https://example.com");
 * for (const cookie of pspToSelenium(session)) await driver.manage().addCookie(cookie);
 */
export const pspToSelenium: Exporter<SeleniumCookie[]> = exporter(selenium);
/**
 * A session as Browser-Use's `storage_state`.
 * @example await writeFile("state.json", JSON.stringify(pspToBrowserUse(session)), { mode: 0o600 });
 */
export const pspToBrowserUse: Exporter<BrowserUseState> = exporter(browserUse);
/**
 * A session's cookies, for Stagehand's `context.addCookies`.
 * @example await stagehand.browser.context.addCookies(pspToStagehand(session));
 */
export const pspToStagehand: Exporter<StagehandCookie[]> = exporter(stagehand);
/**
 * A session as the file of Skyvern's `state save`, which holds one origin's storage.
 * @example await writeFile("state.json", JSON.stringify(pspToSkyvern(session)), { mode: 0o600 });
 */
export const pspToSkyvern: Exporter<SkyvernState> = exporter(skyvern);
/**
 * A session's cookies, for CDP's `Storage.setCookies` or `Network.setCookies`.
 * @example await cdp.send("Network.setCookies", { cookies: pspToCDP(session) });
 */
export const pspToCDP: Exporter<CdpCookie[]> = exporter({
  ...cdp,
  write: (...args) => cdp.write(...args).cookies,
});

/**
 * A session from CDP's cookies. `localStorage` is a map from origin to entries, or a list like a session's
 * `origins`. `indexedDB` is a list like a session's, with encoded or live values, or a map from origin to
 * one.
 * @example
 * const { cookies } = await cdp.send("Network.getAllCookies");
 * const session = cdpToPSP(cookies, { "https://example.com": { theme: "dark" } });
 */
export function cdpToPSP(
  cookies: object,
  localStorage?: object | null,
  indexedDB?: object | null,
  options?: ImportOptions,
): Reported<PSPSession> {
  refusePromises("cdp", cookies, localStorage, indexedDB);
  const storage = defined({ localStorage: localStorage ?? undefined, indexedDB: indexedDB ?? undefined });
  if (Object.keys(storage).length === 0) return importer("cdp")(cookies, options);
  // A whole reply, or its wrapper, may stand in for the list.
  const given = detect(cookies)?.content ?? cookies;
  return importer("cdp")({ ...(isStateDocument(given) ? given : { cookies: given }), ...storage }, options);
}

/**
 * Takes state that was read from a Browserbase session. The API's own context object holds none.
 * @example const session = browserbaseToPSP({ id: "CONTEXT_ID", cookies: await context.cookies() });
 */
export function browserbaseToPSP(context: object, options: ImportOptions = {}): Reported<PSPSession> {
  const { id, name }: { id?: unknown; name?: unknown } = context ?? {};
  const serviceId = typeof id === "string" ? id : undefined;
  // With its id, a context would pass for a version 1 profile.
  const content = Array.isArray(context) ? context : { ...context, id: undefined };
  if (!detect(content)) {
    throw new PspError(
      "no_session_in_file",
      "This Browserbase context holds no cookies: the API gives only a context's id and dates.",
      `Read it through a browser: psp capture --provider browserbase --id ${/^[\w-]+$/.test(serviceId ?? "") ? serviceId : "ID"}`,
    );
  }
  return importer("cdp")(content, {
    name: typeof name === "string" ? name : "Imported from browserbase",
    ...options,
    source: { type: "browserbase", captureMethod: "api", serviceId, ...options.source },
  });
}

/**
 * The session's user agent, viewport, locale and so on, as options for Playwright's `newContext`.
 * @example
 * const context = await browser.newContext(playwrightOptions(session));
 * await restore(context, session);
 */
export function playwrightOptions(session: PSPSession): Reported<PlaywrightOptions> {
  const report = emptyReport();
  return withReport(toPlaywrightOptions(knownContext(validated(session, report)), report), report);
}

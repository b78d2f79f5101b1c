import assert from "node:assert/strict";
import puppeteer, { type BrowserContext, type LaunchOptions, type Page } from "puppeteer-core";
import { pspToPuppeteer, puppeteerToPSP } from "../../src/adapters.js";
import { capture, restore } from "../../src/index.js";
import {
  assertLoggedIn,
  executableOf,
  type LoginSite,
  logInWith,
  unheard,
  userIn,
} from "../adapters/support.js";
import { LOCKED_KIND, startKindsSite } from "../support/kinds/index.js";
import { openIn, type Person, tabOver } from "../support/person.js";
import { area, codesOf, entries, sessionOf } from "../support/sessions.js";

export const chromium = (options: LaunchOptions = {}) =>
  puppeteer.launch({
    executablePath: executableOf(),
    args: process.getuid?.() === 0 ? ["--no-sandbox"] : [],
    timeout: 90_000,
    ...options,
  });

export const tabOf = (page: Page) =>
  tabOver({
    url: async () => page.url(),
    navigate: async (url) => void (await page.goto(url, { waitUntil: "domcontentloaded" })),
    run: (expression) => page.evaluate(expression) as Promise<string>,
    close: () => page.close(),
  });

const personAt = (context: BrowserContext): Person => ({
  open: async (url) => openIn(tabOf(await context.newPage()), url),
  tabs: async () => (await context.pages()).map(tabOf),
  cookies: () => context.cookies() as never,
  disconnect: async () => {},
});

export async function kinds() {
  await using site = await startKindsSite();
  await using browser = await chromium();
  await site.plant(personAt(browser.defaultBrowserContext()));
  const listening = browser.listenerCount("disconnected");
  const session = await unheard(site, () => capture(browser));
  assert.equal(session.source.type, "puppeteer");
  assert.deepEqual(session.report.notices, []);

  const target = await browser.createBrowserContext();
  await restore(target, session, { tabs: "all" });
  assert.equal(browser.listenerCount("disconnected"), listening);
  assert.deepEqual((await site.check(personAt(target))).missing, [LOCKED_KIND]);
}

export async function contexts(site: LoginSite) {
  await using browser = await chromium({ pipe: true });
  const [source, target] = [await browser.createBrowserContext(), await browser.createBrowserContext()];
  const first = await source.newPage();
  await logInWith(site, tabOf(first));
  // No cookie and no open frame leads to this origin: only the tab's history does.
  const [passed, written] = ["passed.localhost", "written.localhost"].map(site.origin);
  const tab = await personAt(source).open(`${passed}/login`);
  await tab.evaluate("localStorage.seen = 1");
  await tab.goto(`${site.logins.cookie.origin}/login`);
  await restore(source, sessionOf({ areas: [area(written, { localStorage: entries({ a: "1" }) })] }));

  const session = await unheard(site, () => capture(source, { strict: true }));
  assert.deepEqual(codesOf(session.report.notices), ["origins_incomplete"]);
  for (const origin of [passed, written]) assert.ok(session.origins.some((item) => item.origin === origin));

  const page = await target.newPage();
  session.browserContext.geolocation = { latitude: 48.1, longitude: 11.5 };
  session.browserContext.permissions = { [site.logins.cookie.origin]: { geolocation: "granted" } };
  await restore(page, session, { strict: true });
  assert.equal((await target.pages()).length, 1);
  await assertLoggedIn(site, tabOf(page));
  await page.goto(site.logins.cookie.url);
  const position =
    "new Promise((ok, no) => navigator.geolocation.getCurrentPosition((p) => ok(p.coords.latitude), no))";
  assert.equal(await page.evaluate(position), 48.1);
  assert.deepEqual(codesOf((await capture(browser)).report.notices), ["other_contexts", "session_empty"]);

  await browser.setCookie(...pspToPuppeteer(puppeteerToPSP(await source.cookies())));
  assert.equal(await userIn(tabOf(await browser.newPage()), site.logins.sso.url), "ada-sso");

  await source.close();
  await assert.rejects(capture(source), { code: "browser_disconnected" });
}

export async function chromiumOverBidi(site: LoginSite) {
  await using browser = await chromium({ protocol: "webDriverBiDi" });
  await logInWith(site, tabOf(await browser.newPage()));
  const session = await unheard(site, () => capture(browser, { strict: true }));
  const page = await (await browser.createBrowserContext()).newPage();
  await restore(page, session, { strict: true });
  await assertLoggedIn(site, tabOf(page));
}

export async function lagging(site: LoginSite) {
  // Every message reaches Puppeteer late, as on a busy machine.
  await using browser = await chromium({ protocol: "webDriverBiDi", slowMo: 200 });
  const { origin } = site.logins["session-storage"];
  const url = `${origin}/login`;
  const page = await browser.newPage();
  const tabs = [{ url, sessionStorage: [{ origin, entries: entries({ step: "2" }) }] }];
  await restore(page, sessionOf({ tabs }), { strict: true });
  assert.equal(page.url(), url);
  assert.equal((await page.goto(`${url}?again`))?.url(), `${url}?again`);
}

export async function firefox(site: LoginSite) {
  await using browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: executableOf("firefox"),
    timeout: 90_000,
  });
  await logInWith(site, tabOf(await browser.newPage()));
  const open = (await browser.pages()).length;
  const session = await unheard(site, () => capture(browser, { strict: true }));
  assert.equal((await browser.pages()).length, open);

  const context = await browser.createBrowserContext();
  const page = await context.newPage();
  await restore(page, session, { strict: true });
  assert.equal((await context.pages()).length, 1);
  await assertLoggedIn(site, tabOf(page));
  assert.deepEqual((await capture(context)).indexedDB, session.indexedDB);
}

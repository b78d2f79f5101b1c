import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Builder, Capabilities, type WebDriver } from "selenium-webdriver";
import chrome from "selenium-webdriver/chrome.js";
import { pspToSelenium, seleniumToPSP } from "../../src/adapters.js";
import { capture, restore } from "../../src/index.js";
import {
  assertLoggedIn,
  atEnd,
  executableOf,
  type LoginSite,
  logInWith,
  unheard,
  userIn,
} from "../adapters/support.js";
import { startBrowser } from "../support/browser.js";
import { deadAddress } from "../support/targets.js";
import { startFirefoxDriver } from "./firefox-driver.js";

async function startChrome(...args: string[]) {
  const options = new chrome.Options();
  options.setChromeBinaryPath(executableOf());
  options.addArguments("--headless", "--disable-background-networking", ...args);
  if (process.getuid?.() === 0) options.addArguments("--no-sandbox");
  // With its path given, Selenium does not try to download a driver.
  const finder = process.platform === "win32" ? "where" : "which";
  const [path] = execFileSync(finder, ["chromedriver"], { encoding: "utf8" }).split(/\r?\n/);
  const driver = await new Builder()
    .disableEnvironmentOverrides()
    .forBrowser("chrome")
    .setChromeOptions(options)
    .setChromeService(new chrome.ServiceBuilder(path))
    .build();
  return Object.assign(
    driver,
    atEnd(() => driver.quit()),
  );
}

const tabOf = (driver: WebDriver) => ({
  goto: (url: string) => driver.get(url),
  evaluate: (script: unknown) => driver.executeScript<any>(`return ${script}`),
});

/** The same driver, as a remote server with these capabilities would describe it. */
const describedAs = (driver: WebDriver, capabilities: object) =>
  Object.assign(Object.create(driver), { getCapabilities: async () => new Capabilities(capabilities) });

export async function chromedriver(site: LoginSite) {
  await using source = await startChrome();
  await logInWith(site, tabOf(source));
  const session = await unheard(site, () => capture(source, { strict: true }));
  assert.equal(session.extensions?.exactSource, "selenium");
  assert.equal((await source.getAllWindowHandles()).length, 1);

  await using target = await startChrome();
  await restore(target, session, { strict: true });
  assert.equal((await target.getAllWindowHandles()).length, 1);
  await assertLoggedIn(site, tabOf(target));

  const { url } = site.logins.cookie;
  await target.get(url);
  const cookies = pspToSelenium(seleniumToPSP(await target.manage().getCookies()));
  await target.manage().deleteAllCookies();
  assert.equal(await userIn(tabOf(target), url), null);
  for (const cookie of cookies) await target.manage().addCookie(cookie);
  assert.equal(await userIn(tabOf(target), url), "ada-cookie");

  const addressOf = async (driver: WebDriver) => (await driver.getCapabilities()).get("goog:chromeOptions");
  const version = await fetch(`http://${(await addressOf(source)).debuggerAddress}/json/version`);
  const grid = { "se:cdp": ((await version.json()) as any).webSocketDebuggerUrl };
  assert.deepEqual((await capture(describedAs(source, grid))).cookies, session.cookies);

  // A remote driver's "localhost" may be another browser here, or nothing at all.
  for (const options of [await addressOf(target), { debuggerAddress: await deadAddress() }]) {
    const remote = describedAs(source, { "goog:chromeOptions": options });
    await assert.rejects(restore(remote, session), { code: "browser_unreachable", fix: /Selenium Grid/ });
  }
  const bare = describedAs(source, { browserName: "firefox" });
  await assert.rejects(capture(bare), { code: "bad_usage", fix: /enableBidi/ });
}

export async function refusals() {
  const driver = await startChrome("--incognito");
  await assert
    .rejects(capture(driver), { code: "bad_usage", message: /incognito/ })
    .finally(() => driver.quit());
  await assert.rejects(capture(driver), { code: "browser_disconnected" });
}

export async function firefox(site: LoginSite) {
  await using chromium = await startBrowser();
  await logInWith(site, await chromium.person.open("about:blank"));
  const session = await capture(chromium.wsUrl);

  await using driver = await startFirefoxDriver();
  await restore(driver, session);
  await assertLoggedIn(site, tabOf(driver));
  await driver.get(`${site.logins.cookie.origin}/sign-in?user=grace`);
  await restore(chromium.wsUrl, await unheard(site, () => capture(driver, { strict: true })));
  assert.equal(await site.logins.cookie.currentUser(chromium.person), "grace");
  assert.equal(await userIn(tabOf(driver), site.logins.sso.url), "ada-sso");
}

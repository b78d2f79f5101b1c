import { hasCode } from "../base/errors.js";
import type { Notice } from "../base/report.js";
import type { BrowserSession } from "../driver/cdp/session.js";
import type { Driver } from "../driver/driver.js";
import { PageError } from "../driver/frame.js";
import { NEUTRAL_KEY } from "../driver/stub-route.js";

// Launchers switch storage partitioning off: Playwright in Chromium, and Puppeteer in Firefox.

/** Whether the browser keeps a partition apart, tried on no site's origin. */
export async function triesApart(driver: Driver): Promise<boolean> {
  const page = await driver.openStubPage();
  try {
    return (await page.visit({ ...NEUTRAL_KEY, topLevelSite: "https://psp-top.invalid" })) !== undefined;
  } finally {
    await page.close();
  }
}

/** A browser that denies a third-party frame its storage keeps no partitions either. */
export function unlessBlocked(error: unknown): false {
  if (error instanceof PageError && error.errorName === "SecurityError") return false;
  throw error;
}

/** Chromium's command line says so far sooner than a trial. Undefined where it is withheld. */
export async function launchedApart(browser: BrowserSession): Promise<boolean | undefined> {
  try {
    const { commandLine } = await browser.send("SystemInfo.getInfo");
    return !/--disable-features=\S*\bThirdPartyStoragePartitioning\b/.test(commandLine);
  } catch (error) {
    if (!hasCode(error, "browser_error")) throw error;
    return undefined;
  }
}

export function partitioningNotices(apart: boolean | undefined): Notice[] {
  const message =
    "This browser was launched with storage partitioning off. A third-party frame shares its origin's own storage here, and partitioned storage cannot be restored.";
  return apart === false ? [{ code: "launcher_setting", message }] : [];
}

import { hasCode } from "../base/errors.js";
import type { Notice } from "../base/report.js";
import type { Driver } from "../driver/driver.js";
import { NEUTRAL_KEY } from "../driver/stub-route.js";

// A launcher may switch storage partitioning off, as Playwright does in Chromium.

/** Whether the browser keeps a partition apart, tried on no site's origin. Undefined if the trial fails. */
export async function triesApart(driver: Driver): Promise<boolean | undefined> {
  const page = await driver.openStubPage();
  try {
    return (await page.visit({ ...NEUTRAL_KEY, topLevelSite: "https://psp-top.invalid" })) !== undefined;
  } catch (error) {
    if (hasCode(error, "browser_error", "timeout")) return undefined;
    throw error;
  } finally {
    await page.close();
  }
}

/** Chromium's command line, where the framework knows it, says so far sooner than a trial. */
export function launchedApart(args: readonly string[]): boolean {
  return !args.some((arg) => /^--disable-features=.*\bThirdPartyStoragePartitioning\b/.test(arg));
}

export function partitioningNotices(apart: boolean | undefined): Notice[] {
  const message =
    "This browser was launched with storage partitioning off. A third-party frame shares its origin's own storage here, and partitioned storage cannot be restored.";
  return apart === false ? [{ code: "launcher_setting", message }] : [];
}
